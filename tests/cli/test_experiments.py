from rulewright.experiments import _catalogue


def test_reproduce_without_name_lists_experiments(command):
    assert "life-inference" in command("reproduce").stdout


def test_reproduce_runs_experiment_and_requires_force_to_rerun(command, monkeypatch):
    experiments = _catalogue.list_experiments()
    (experiment,) = (experiment for experiment in experiments if experiment.name == "life-inference")
    experiment.settings["trials"] = [{"family": "counting", "rules": 5, "flipped": 0.0}]
    monkeypatch.setattr(_catalogue, "list_experiments", lambda: experiments)

    result = command.run_json("reproduce", "life-inference")
    assert result["summary"]["counting, 0% flipped"]["wrong"] == 0
    assert list(result)[:4] == ["command", "machine", "seconds", "summary"]
    assert "--force" in command.run_expecting_error("reproduce", "life-inference")


def test_reproduce_rejects_unknown_experiment(command):
    message = command.run_expecting_error("reproduce", "unknown")
    assert "name must be an experiment" in message
    assert "got 'unknown'" in message


def test_bench_rejects_unknown_benchmark(command):
    assert "got 'unknown'" in command.run_expecting_error("bench", "unknown")
