import pytest

from rulewright.experiments.runners import checksum_algorithms
from rulewright.experiments.runners.bits_checksum import evaluate_captures, evaluate_random_captures


@pytest.mark.parametrize(
    ("compute_digits", "digits", "expected"),
    [
        (checksum_algorithms.compute_luhn_digit, "7992739871", "3"),
        (checksum_algorithms.compute_ean_digit, "400638133393", "1"),
        (checksum_algorithms.compute_isbn_digit, "080442957", "X"),
        (checksum_algorithms.compute_mod_97_digits, "794", "44"),
    ],
)
def test_reference_check_digits_match_published_examples(compute_digits, digits, expected):
    assert compute_digits(digits) == expected


def test_generated_captures_are_repaired(tmp_path):
    assert evaluate_captures(tmp_path, first_seed=0, capture_count=8, frame_count=40)["misses"] == []


@pytest.mark.parametrize("seed", [2_000_109, 5_000_420], ids=["whole bytes", "low bits"])
def test_capture_with_counters_in_lockstep_has_no_match(tmp_path, seed):
    assert evaluate_random_captures(tmp_path, first_seed=seed, capture_count=1, frame_count=40)["matches"] == []
