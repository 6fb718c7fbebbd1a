"""Recordings from the renderer of the experiment `life-recordings`, each of which needs one part of the reader."""

import pytest

from rulewright.experiments.runners.life_recordings import render_case, sample_case, score_case


@pytest.mark.parametrize(
    ("seed", "frame_count"),
    [
        pytest.param(12005, 5, id="chroma subsampling has stronger edges than interpolated cells"),
        pytest.param(12020, 6, id="eight interpolated colours"),
        pytest.param(12046, 6, id="interpolated colours of similar luminance"),
        pytest.param(12023, None, id="periodic diagram with Lanczos interpolation"),
        pytest.param(755, None, id="interpolated diagram with grid lines"),
        pytest.param(12025, 8, id="oscillator beside a page in the live colour"),
        pytest.param(12042, None, id="duplicate frames under a moving pointer"),
        pytest.param(522, None, id="two similar colours"),
        pytest.param(727, 8, id="caption beside the board"),
        pytest.param(743, None, id="first row has no majority colour"),
    ],
)
def test_rule_agrees_on_every_recorded_neighbourhood(tmp_path, seed, frame_count):
    case = sample_case(seed)
    case = case._replace(frames=case.frames[:frame_count])
    score = score_case(case, render_case(case, seed, tmp_path))
    assert score["correct"]
    assert not score["wrong_with_exit_0"]
