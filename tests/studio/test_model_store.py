from dataclasses import replace

from rulewright.io.model_file import ModelFile
from rulewright.studio import _registry
from rulewright.studio._model_store import list_saved_models, save_model
from rulewright.studio._registry import ModelRegistry


def test_saved_models_get_distinct_files_and_are_listed_by_title(tmp_path):
    directory = tmp_path / "models"
    model_file = ModelFile.load("life-mlp")
    names = ["B3/S23", "B3/S23", "b3 s23", "../Digits", "???"]
    saved_models = [save_model(directory, model_file, name, used_titles=["../Digits"]) for name in names]
    (directory / "damaged.safetensors").write_text("plain text")

    assert [model.title for model in saved_models] == ["B3/S23", "B3/S23 2", "b3 s23 3", "../Digits 2", "???"]
    assert {model.path.parent for model in saved_models} == {directory}
    assert set(list_saved_models(directory)) == set(saved_models)


def test_restarted_studio_lists_the_saved_models_that_a_page_can_run(tmp_path, monkeypatch):
    monkeypatch.setattr(_registry, "list_offline_models", list)  # Loading them takes seconds.
    model_file = ModelFile.load("life-mlp")
    trained_model = ModelRegistry([], [], tmp_path).add_trained_model(model_file, "Mine")
    replace(model_file, settings={}, weights={}).save(tmp_path / "invalid.safetensors")

    assert ModelRegistry([], [], tmp_path).titles["life"] == {trained_model["key"]: "Mine"}
