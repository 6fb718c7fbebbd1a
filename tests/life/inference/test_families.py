"""Rules with many states or a large neighbourhood."""

import numpy as np
import pytest

from rulewright import life
from rulewright.experiments.runners.life_recording_automata import sample_automaton, sample_start, simulate_frames
from support import life_recordings


@pytest.mark.parametrize("kind", ["Generations", "WireWorld", "cyclic", "table", "Larger than Life"])
@pytest.mark.parametrize("seed", range(2))
def test_inferred_rule_reproduces_random_automaton(kind, seed):
    rng = np.random.default_rng(seed)
    automaton = sample_automaton(rng, kind)
    frames = simulate_frames(rng, automaton, sample_start(rng, kind, automaton.state_count, (48, 48)), 12, "regular")
    inference = life.infer(frames)
    assert inference.states == automaton.state_count
    assert inference.contradictions == 0
    assert np.array_equal(life.step(frames[:-1], inference.rule), frames[1:])


@pytest.mark.parametrize("rule", ["R5,C0,M1,S34..58,B34..45,NM", "R3,C3,M1,S8..14,B9..13,NN"])
def test_larger_than_life_rule_string_is_recovered(rng, rule):
    assert str(life.infer(life.soup_frames(rng, rule, 12, 80)).rule) == rule


def test_known_table_completes_undetermined_cases():
    wire = np.pad([[2, 1, *[3] * 10]], 2)
    inference = life.infer(life_recordings.simulate_frames(wire, "WireWorld", 8))
    assert inference.rule == life.Rule.parse("WireWorld")
    assert inference.known_rule == "WireWorld"
    assert inference.unseen == tuple(f"3:{count}x1" for count in range(2, 9))


@pytest.mark.parametrize("values", [(0, 255), (0.0, 0.5, 1.0), (-1, 1)])
def test_array_values_are_numbered_in_ascending_order(rng, values):
    rule = "B36/S23" if len(values) == 2 else "12/34/3"
    assert str(life.infer(np.array(values)[life.soup_frames(rng, rule)]).rule) == rule
