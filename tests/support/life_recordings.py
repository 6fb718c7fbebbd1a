"""Small recordings for the tests of inference."""

import numpy as np
from PIL import Image

from rulewright import life

BLACK_ON_WHITE = ((255, 255, 255), (0, 0, 0))


def simulate_frames(start, rule, count, stride=1, edges="wrap"):
    """Return `count` frames from `start`, `stride` generations apart."""
    generations = [np.asarray(start, np.uint8)]
    for _ in range((count - 1) * stride):
        generations.append(life.step(generations[-1], rule, edges))
    return np.stack(generations[::stride])


def draw_cells(cells, colours=BLACK_ON_WHITE, pitch=6, line_colour=None):
    """Return an image of `cells` (height, width), with grid lines if `line_colour` is given."""
    pixels = np.array(colours, np.uint8)[cells].repeat(pitch, axis=0).repeat(pitch, axis=1)
    if line_colour is not None:
        pixels[::pitch] = line_colour
        pixels[:, ::pitch] = line_colour
    return Image.fromarray(pixels)


def save_gif(path, images):
    """Save `images` with Pillow, which merges equal consecutive frames, and return `path`."""
    first_image, *later_images = images
    first_image.save(path, save_all=True, append_images=later_images, duration=100)
    return path
