"""Skipping plots in tests that do not check them."""

from rulewright.training import _run_directory


def skip_loss_curves(monkeypatch):
    """Rendering `curve.png` takes longer than a short training run."""
    monkeypatch.setattr(_run_directory, "plot_curves", lambda *_args, **_kwargs: None)
