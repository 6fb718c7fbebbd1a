from rulewright import signals
from rulewright.signals import Medium, Pair


def test_active_counts_match_documented_values():
    pair = Pair(signals.pulse())
    active_counts = []
    for _ in range(4):
        pair.advance(10)
        active_counts.append(pair.measures().active)
    assert active_counts == [
        {"instant": 269, "delayed": 193},
        {"instant": 517, "delayed": 293},
        {"instant": 845, "delayed": 445},
        {"instant": 1281, "delayed": 633},
    ]


def test_zero_delay_is_bit_identical_to_instant_field():
    pair = Pair(signals.islands(seed=3), Medium(radius=4, delay=0, expanding=True))
    pair.advance(50)
    assert pair.delayed.values.tobytes() == pair.instant.values.tobytes()
