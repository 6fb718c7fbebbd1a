"""The `--json` output of `rulewright bits predict`."""

from collections.abc import Sequence
from typing import Any

from rulewright import bits


def serialize_prediction(prediction: bits.SequencePrediction, layout: Sequence[str]) -> dict[str, Any]:
    generator = prediction.generator
    return {
        "status": prediction.status,
        "values": prediction.values,
        "sure": prediction.sure,
        "generator": generator and generator.definition,
        "kind": generator and generator.kind,
        "name": generator and generator.name,
        "parameters": generator and generator.parameters,
        "rows": prediction.known_count,
        "checked": prediction.withheld_count,
        "layout": layout,
    }
