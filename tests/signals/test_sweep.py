from rulewright import signals


def test_front_speed_decreases_with_delay():
    speeds = [row["speed"] for row in signals.sweep(radii=[3], delays=range(4))]
    assert speeds == sorted(speeds, reverse=True)
    assert speeds[0] > 2 * speeds[-1] > 0
