"""The `--json` output of `rulewright reproduce` without a name.

With a name it prints the result file, whose keys `experiments.reproduce` and the runner write out. `rulewright bench`
prints one such result for each benchmark.
"""

from collections.abc import Sequence
from typing import Any

lazy from rulewright.experiments import Experiment


def serialize_catalogue(experiments: Sequence[Experiment]) -> dict[str, Any]:
    rows = [{"name": experiment.name, "cost": experiment.cost, "title": experiment.title} for experiment in experiments]
    return {"experiments": rows}
