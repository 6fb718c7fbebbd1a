"""Measuring a rule against the reference rule, on initial states that training never uses."""

import numpy as np

from rulewright.signals._equations import Medium, Rule, reference_rule, roll_out
from rulewright.signals._initial_states import islands, pulse

ROLLOUT_TICKS = 40
HELD_OUT_SEED_COUNT = 32  # Training uses only island seeds from this number up.

_HELD_OUT_PULSE_RADII = (1, 3, 5, 7)  # Training uses only even radii.
_SAMPLE_INPUTS = [(0, 0), (0, 0.5), (0.5, 0), (0.5, 0.5), (1, 0), (1, 1), (-0.5, 0.5), (-1, -0.25)]  # (state, mean)


def compute_rollout_error(rule: Rule, medium: Medium, teacher_medium: Medium) -> float:
    """Compare rollouts of `rule` with those of the reference rule, over 40 ticks from 36 held-out initial states.

    Args:
        rule: The rule to evaluate, on NumPy arrays.
        medium: The medium that `rule` runs in.
        teacher_medium: The medium that the reference rule runs in.

    Returns:
        The mean absolute difference over all cells, ticks and initial states.
    """
    pulse_states = [pulse(radius=radius) for radius in _HELD_OUT_PULSE_RADII]
    island_states = [islands(seed=seed) for seed in range(HELD_OUT_SEED_COUNT)]
    initial_states = np.stack(pulse_states + island_states)
    predictions = roll_out(initial_states, ROLLOUT_TICKS, medium, rule)[1:]
    targets = roll_out(initial_states, ROLLOUT_TICKS, teacher_medium)[1:]
    return float(np.abs(np.subtract(predictions, targets)).mean(dtype=np.float64))


def compare_with_reference(rule: Rule) -> list[dict[str, float]]:
    """Evaluate `rule` and the reference rule on eight fixed inputs, giving a row for each input."""
    states, means = np.array(_SAMPLE_INPUTS).T
    rows = np.column_stack([states, means, reference_rule(states, means), rule(states, means)])
    return [
        {"s": state, "m": mean, "reference": reference_update, "student": student_update}
        for state, mean, reference_update, student_update in rows.tolist()
    ]
