"""The `--json` object of `rulewright life run`."""

from typing import Any

lazy from rulewright import life


def serialize_run(
    population: int,
    generation: int,
    rule: life.Rule,
    box: life.Box,
    identity: life.Identity | None,
    apgcode: str | None,
) -> dict[str, Any]:
    """`life run`. `identity` is None without `--identify`."""
    result: dict[str, Any] = {
        "population": population,
        "generation": generation,
        "rule": str(rule),
        "box": {"left": box.left, "top": box.top, "width": box.width, "height": box.height},
    }
    if identity is not None:
        result |= {
            "kind": identity.kind,
            "period": identity.period,
            "displacement": identity.displacement,
            "since": identity.since,
            "apgcode": apgcode,
        }
    return result


def serialize_animation(animation: life.Animation | None) -> dict[str, Any]:
    """The key that describes a file of frames. `animation` is None for any other output."""
    if animation is None:
        return {}
    return {
        "animation": {
            "frames": animation.frame_count,
            "generations_per_frame": animation.every,
            "viewport": animation.viewport._asdict(),
            "cropped": animation.is_cropped,
            "follows_pattern": animation.follows_pattern,
            "cells_per_pixel": animation.cells_per_pixel,
        }
    }


def serialize_stop(cause: str) -> dict[str, Any]:
    """The key of a run that ended early, because it was "interrupted" or reached the "memory limit"."""
    return {"stopped": cause}


def serialize_live_population(live_population: int) -> dict[str, Any]:
    """The key that `life run` adds under a History rule, whose `population` includes the annotated dead cells."""
    return {"live_population": live_population}
