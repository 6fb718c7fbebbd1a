"""Predicting the outputs of generators with random parameters."""

import random
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

lazy import flint

from rulewright import bits
from rulewright.progress import track_progress

type Sampler = Callable[[random.Random], Iterator[int]]

_STATE_WIDTHS = (31, 32, 48, 64)


def evaluate_prediction(_output_directory: Path, seed: int, trial_count: int, predicted_count: int) -> dict[str, Any]:
    """Predict `predicted_count` values of `trial_count` generators of each family."""
    summary = []
    for family, (sample_outputs, known_count) in track_progress(list(FAMILIES.items()), "families"):
        rng = random.Random(f"{seed} {family}")
        trials = [_run_trial(sample_outputs(rng), known_count, predicted_count) for _ in range(trial_count)]
        summary.append(
            {
                "family": family,
                "values": known_count,
                "right": sum(is_right for is_right, _, _ in trials),
                "right and found": sum(is_right and is_found for is_right, is_found, _ in trials),
                "wrong but found": sum(is_found and not is_right for is_right, is_found, _ in trials),
                "median CPU seconds": statistics.median(seconds for _, _, seconds in trials),
            }
        )
    return {"summary": summary}


def _run_trial(outputs: Iterator[int], known_count: int, predicted_count: int) -> tuple[bool, bool, float]:
    """Return whether every prediction is right, whether the status is `found`, and the CPU time."""
    known_values = list(islice(outputs, known_count))
    start_time = time.process_time()
    prediction = bits.predict_sequence(known_values, predicted_count, seconds=0.05)
    seconds = time.process_time() - start_time
    return prediction.values == list(islice(outputs, predicted_count)), prediction.found, seconds


def _sample_modulus(rng: random.Random) -> int:
    """Return a power of two, a prime or any integer, with equal probability."""
    width = rng.choice(_STATE_WIDTHS)
    modulus = rng.randrange(1 << (width - 1), 1 << width)
    prime = modulus
    while not flint.fmpz(prime).is_prime():
        prime -= 1
    return rng.choice([1 << width, prime, modulus])


def _sample_congruential(rng: random.Random, dropped_fraction: float = 0) -> Iterator[int]:
    modulus = _sample_modulus(rng)
    shift = int(dropped_fraction * (modulus - 1).bit_length())
    multiplier = rng.randrange(modulus)
    while flint.fmpz(multiplier).gcd(modulus) != 1:
        multiplier = rng.randrange(modulus)
    increment = rng.choice([0, rng.randrange(modulus)])
    state = rng.randrange(modulus)
    while True:
        state = (multiplier * state + increment) % modulus
        yield state >> shift


def _sample_recurrence(rng: random.Random) -> Iterator[int]:
    modulus = _sample_modulus(rng)
    coefficients = [rng.randrange(modulus) for _ in range(rng.randint(2, 8))]
    history = [rng.randrange(modulus) for _ in coefficients]
    while True:
        total = sum(coefficient * value for coefficient, value in zip(coefficients, history, strict=True))
        history = [*history[1:], total % modulus]
        yield history[-1]


def _sample_xorshift(rng: random.Random, is_scrambled: bool = False) -> Iterator[int]:
    width = rng.choice([32, 64])
    modulus = 1 << width
    first, second, third = (rng.randrange(1, width // 2) for _ in range(3))
    multiplier = 1
    if is_scrambled:  # The lowest bit shows the whole recurrence only if the period is maximal.
        first, second, third = (13, 17, 5) if width == 32 else (13, 7, 17)
        multiplier = rng.getrandbits(width) | 1
    state = rng.getrandbits(width)
    while True:
        state ^= (state << first) % modulus
        state ^= state >> second
        state ^= (state << third) % modulus
        yield state * multiplier % modulus


def _sample_lfsr_bits(rng: random.Random) -> Iterator[int]:
    degree = rng.randint(8, 64)
    taps = rng.getrandbits(degree) | 1
    state = rng.getrandbits(degree) | 1
    while True:
        yield state & 1
        state = state >> 1 | (state & taps).bit_count() % 2 << (degree - 1)


def _sample_mersenne_twister(rng: random.Random) -> Iterator[int]:
    twister = random.Random(rng.getrandbits(64))
    return islice(iter(partial(twister.getrandbits, 32), None), rng.randrange(2000), None)


def _sample_noise(rng: random.Random) -> Iterator[int]:
    """These are the negative control: 200 outputs of a state of 19,937 bits are unpredictable."""
    return iter(partial(rng.getrandbits, rng.choice([1, 8, 32, 64])), None)


FAMILIES: dict[str, tuple[Sampler, int]] = {
    "congruential": (_sample_congruential, 20),
    "truncated to half of the bits": (partial(_sample_congruential, dropped_fraction=1 / 2), 200),
    "truncated to a quarter of the bits": (partial(_sample_congruential, dropped_fraction=3 / 4), 200),
    "recurrence of order 2 to 8": (_sample_recurrence, 40),
    "xorshift": (_sample_xorshift, 10),
    "xorshift times an unknown multiplier": (partial(_sample_xorshift, is_scrambled=True), 200),
    "LFSR bits, degree 8 to 64": (_sample_lfsr_bits, 200),
    "Mersenne Twister": (_sample_mersenne_twister, 624),
    "unpredictable": (_sample_noise, 200),
}
