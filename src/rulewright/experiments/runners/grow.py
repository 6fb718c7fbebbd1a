"""Experiments on growing images. All train with the default settings."""

import math
from pathlib import Path
from typing import Any

import torch
from PIL import Image, ImageDraw, ImageFont

from rulewright import grow
from rulewright.errors import InputError
from rulewright.neural import sample_keys

_EMOJI_FONT_PATH = Path("/usr/share/fonts/truetype/noto/NotoColorEmoji.ttf")
_EMOJI_FONT_SIZE = 109  # the only bitmap size in the font

# The ladybird is symmetric, so x coordinates are offsets from its axis. All lengths are in pixels.
_LADYBIRD_AXIS = 200
_LADYBIRD_LEGS = (
    [(90, 170), (150, 140), (170, 105)],
    [(110, 235), (185, 235)],
    [(90, 300), (150, 330), (165, 370)],
)
_LADYBIRD_SPOTS = ((48, 190, 22), (88, 260, 26), (46, 330, 24))  # x, y, radius


def train_emoji(output_directory: Path, code_points: list[int]) -> dict[str, Any]:
    """Train and score one model for each emoji in `code_points`."""
    if not _EMOJI_FONT_PATH.exists():
        raise InputError(f"{_EMOJI_FONT_PATH} is missing; on Debian, run apt-get install fonts-noto-color-emoji")
    font = ImageFont.truetype(_EMOJI_FONT_PATH, _EMOJI_FONT_SIZE)
    rows = []
    for code_point in code_points:
        image = Image.new("RGBA", (160, 160))
        ImageDraw.Draw(image).text((10, 10), chr(code_point), font=font, embedded_color=True)
        result = grow.learn(image, out=output_directory / f"{code_point:X}")
        rows.append({"picture": f"U+{code_point:X}", **_summarise_result(result)})
    return {"summary": rows}


def train_ladybird(output_directory: Path) -> dict[str, Any]:
    """Train, score and save the bundled model `grow-ladybird`."""
    result = grow.learn(draw_ladybird(), out=output_directory / "run")
    result.run.model.save(output_directory / "grow-ladybird.safetensors")
    return {"summary": _summarise_result(result)}


def measure_regeneration(
    output_directory: Path, cut_count: int, regeneration_steps: int, min_psnr: float, seed: int
) -> dict[str, Any]:
    """Train on a uniformly coloured ring, and cut off a quarter of it from each of `cut_count` directions.

    A cut counts as regenerated if the PSNR is at least `min_psnr` dB after `regeneration_steps` steps.
    """
    model = grow.learn(draw_ring(), out=output_directory / "run").organism
    keys = sample_keys(cut_count, torch.Generator().manual_seed(seed))
    masks = grow.make_half_plane_masks(model, torch.arange(cut_count) * 2 * math.pi / cut_count)
    with torch.no_grad():
        grown_states = model.automaton(model.make_seed_states(cut_count), model.growth_steps, keys)
        states = model.automaton(grown_states * masks, regeneration_steps, keys + model.growth_steps)
    psnrs = -10 * model.compute_mse(states).log10()
    summary = {
        "cuts": cut_count,
        "regenerated": int((psnrs >= min_psnr).sum()),
        "median psnr": float(psnrs.median()),
        "minimum psnr": float(psnrs.min()),
    }
    return {"summary": summary}


def draw_ring() -> Image.Image:
    """Draw a red ring of 400 × 400 pixels. No colour or corner tells its cells their positions."""
    image = Image.new("RGBA", (400, 400))
    ImageDraw.Draw(image).ellipse((0, 0, 399, 399), outline="#d62828", width=60)
    return image


def draw_ladybird() -> Image.Image:
    """Draw the target of `grow-ladybird`: 400 × 400 pixels on a transparent background."""
    image = Image.new("RGBA", (400, 400))
    draw = ImageDraw.Draw(image)
    black = "#23202b"
    # Legs and antennae.
    for sign in (-1, 1):
        for leg in _LADYBIRD_LEGS:
            draw.line([(_LADYBIRD_AXIS + sign * x, y) for x, y in leg], black, width=18, joint="curve")
        antenna_tip = (_LADYBIRD_AXIS + sign * 65, 20)
        draw.line([(_LADYBIRD_AXIS + sign * 25, 70), antenna_tip], black, width=12)
        draw.circle(antenna_tip, 15, black)
    # Head, body, highlight and the line between the wings.
    draw.ellipse((125, 50, 275, 190), black)
    draw.ellipse((70, 115, 330, 392), "#e5383b")
    draw.arc((92, 137, 308, 370), 195, 235, "#ff9b85", width=16)
    draw.line([(_LADYBIRD_AXIS, 115), (_LADYBIRD_AXIS, 392)], black, width=12)
    # Eyes and spots.
    for sign in (-1, 1):
        draw.circle((_LADYBIRD_AXIS + sign * 34, 88), 15, "white")
        for x, y, radius in _LADYBIRD_SPOTS:
            draw.circle((_LADYBIRD_AXIS + sign * x, y), radius, black)
    return image


def _summarise_result(result: grow.TrainingResult) -> dict[str, float]:
    return {
        "psnr": result.score.psnr,
        "psnr_lasting": result.score.psnr_lasting,
        "psnr_healed": result.score.psnr_healed,
        "training seconds": round(result.run.history[-1]["seconds"]),
    }
