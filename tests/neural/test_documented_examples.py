import re
from pathlib import Path

from support.plots import skip_loss_curves

PAGE_PATH = Path(__file__).parents[2] / "docs/neural-tasks.md"


def test_examples_run(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    skip_loss_curves(monkeypatch)
    source = "\n".join(re.findall(r"```python\n(.*?)```", PAGE_PATH.read_text("utf-8"), re.DOTALL))
    namespace = {}

    exec(source.replace("steps=300", "steps=2"), namespace)

    assert type(namespace["automaton"]) is namespace["WideAutomaton"]
