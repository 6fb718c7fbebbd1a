from rulewright import signals
from rulewright.signals import Medium, compute_rollout_error

DELAYED = Medium(delay=1)
INSTANT = Medium(delay=0)


def test_bundled_through_time_student_beats_published_student():
    error = compute_rollout_error(signals.load("through-time").rule, DELAYED, teacher_medium=DELAYED)
    baseline_error = compute_rollout_error(signals.load("student").rule, DELAYED, teacher_medium=DELAYED)
    assert error < baseline_error / 4


def test_bundled_compensating_student_beats_delayed_reference_rule():
    error = compute_rollout_error(signals.load("compensating").rule, DELAYED, teacher_medium=INSTANT)
    baseline_error = compute_rollout_error(signals.reference_rule, DELAYED, teacher_medium=INSTANT)
    assert error < baseline_error / 2
