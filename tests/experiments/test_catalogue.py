import inspect
from importlib import import_module
from pathlib import Path

import pytest

from rulewright import experiments
from rulewright.io.experiment_records import load_result

UNRECORDED_EXPERIMENTS = {"speed-gpu", "bits-teenie"}  # The docs say that neither has been run to its end.


@pytest.mark.parametrize("experiment", experiments.catalogue(), ids=lambda experiment: experiment.name)
def test_settings_match_runner_signature_and_result_is_recorded(experiment):
    module_name, function_name = experiment.method.split(".")
    runner = getattr(import_module(f"rulewright.experiments.runners.{module_name}"), function_name)
    inspect.signature(runner).bind(Path(), **experiment.settings)  # Raises TypeError on a mismatch.
    assert (load_result(experiment) is None) == (experiment.name in UNRECORDED_EXPERIMENTS)
