"""Create the directory `samples`, with an example input for each guide in docs/guides.md."""

import binascii
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from rulewright import life, signals

OUTPUT_DIRECTORY = Path("samples")
POLYGON_SIDE_COUNTS = {"triangle": 3, "square": 4, "disc": 60}
IMAGES_PER_CLASS = 150
PACKET_COUNT = 20


def write_life_frames(rng: np.random.Generator) -> None:
    """Write consecutive generations of the rule B368/S245 as a GIF, at 4 × 4 pixels per cell."""
    generations = life.soup_frames(rng, "B368/S245")
    images = [Image.fromarray(255 * cells.repeat(4, axis=0).repeat(4, axis=1)) for cells in generations]
    images[0].save(OUTPUT_DIRECTORY / "frames.gif", save_all=True, append_images=images[1:])


def write_logo() -> None:
    logo = Image.new("RGB", (400, 400), "white")
    draw = ImageDraw.Draw(logo)
    draw.regular_polygon((200, 200, 170), n_sides=6, fill="teal")
    draw.text((200, 200), "R", fill="gold", anchor="mm", font_size=230, stroke_width=6)
    logo.save(OUTPUT_DIRECTORY / "logo.png")


def write_shape_images(rng: np.random.Generator) -> None:
    """Write a directory of training images for each class, and one further image of it to classify."""
    for class_name, side_count in POLYGON_SIDE_COUNTS.items():
        class_directory = OUTPUT_DIRECTORY / "shapes" / class_name
        class_directory.mkdir(parents=True)
        draw_random_polygon(rng, side_count).save(OUTPUT_DIRECTORY / f"new-{class_name}.jpg")
        for index in range(1, IMAGES_PER_CLASS):
            draw_random_polygon(rng, side_count).save(class_directory / f"{index}.jpg")


def draw_random_polygon(rng: np.random.Generator, side_count: int) -> Image.Image:
    centre_x, centre_y = rng.uniform(40, 56, size=2)
    radius = rng.uniform(24, 38)
    rotation = rng.uniform(0, 360)
    colour = tuple(rng.integers(160, size=3))
    image = Image.new("RGB", (96, 96), "white")
    ImageDraw.Draw(image).regular_polygon((centre_x, centre_y, radius), side_count, rotation, fill=colour)
    return image


def write_packets(rng: np.random.Generator) -> None:
    """Write random packets with their CRC-16 checksums, for the polynomial 0x1021 and the initial value 0x1d0f."""
    lines = ["packet,checksum"]
    for byte_count in rng.integers(4, 24, size=PACKET_COUNT):
        packet = rng.bytes(byte_count)
        checksum = binascii.crc_hqx(packet, 0x1D0F)
        lines.append(f"{packet.hex(' ')},{checksum:#06x}")
    (OUTPUT_DIRECTORY / "packets.csv").write_text("\n".join(lines) + "\n")


def write_field_frames(rng: np.random.Generator) -> None:
    """Write 60 noisy frames of a field with radius 4 and delay 2."""
    frames = np.array(signals.roll_out(signals.islands(64, seed=3), 59, signals.Medium(radius=4, delay=2)))
    np.save(OUTPUT_DIRECTORY / "field.npy", frames + rng.normal(0, 0.005, frames.shape))


def main() -> None:
    OUTPUT_DIRECTORY.mkdir()
    rng = np.random.default_rng(1)
    write_life_frames(rng)
    write_logo()
    write_shape_images(rng)
    write_packets(rng)
    write_field_frames(rng)


if __name__ == "__main__":
    main()
