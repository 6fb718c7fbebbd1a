import ctypes
import math
import pickle
import random
import sys
from itertools import count, islice

import numpy as np
import pytest

from rulewright import bits
from rulewright.bits.sequences._shift_registers import fit_gf2_recurrence
from rulewright.errors import InputError
from rulewright.experiments.runners.bits_sequences import FAMILIES

MASK_32 = 2**32 - 1
MASK_64 = 2**64 - 1
PREDICTED_COUNT = 20


def iterate_function(compute_next, state):
    while True:
        state = compute_next(state)
        yield state


def generate_congruential(multiplier, increment, modulus, compute_output=int, state=987654321):
    return map(compute_output, iterate_function(lambda s: (multiplier * s + increment) % modulus, state))


def generate_recurrence(compute_next, history):
    history = list(history)
    for index in count():
        history.append(compute_next(history))
        yield history[index]


def sample_words(word_count, width):
    rng = random.Random(word_count)
    return [rng.getrandbits(width) for _ in range(word_count)]


def step_xorshift64(state):
    state ^= state >> 12
    state ^= state << 25 & MASK_64
    return state ^ state >> 27


def step_xorshift128(words):
    oldest = words[-4] ^ words[-4] << 11 & MASK_32
    return words[-1] ^ words[-1] >> 19 ^ oldest ^ oldest >> 8


def generate_xorshift128_plus():
    first, second = sample_words(2, 64)
    while True:
        yield (first + second) & MASK_64
        first ^= first << 23 & MASK_64
        next_word = first ^ second ^ first >> 17 ^ second >> 26
        first = second
        second = next_word


def generate_xoshiro256():
    words = sample_words(4, 64)
    while True:
        product = words[1] * 5 & MASK_64
        yield (product << 7 | product >> 57) * 9 & MASK_64
        shifted = words[1] << 17 & MASK_64
        for destination, source in ((2, 0), (3, 1), (1, 2), (0, 3)):
            words[destination] ^= words[source]
        words[2] ^= shifted
        words[3] = (words[3] << 45 | words[3] >> 19) & MASK_64


def generate_splitmix64():
    mixer = bits.Formula.parse(
        "t = (a ^ a >> 30) * 0xbf58476d1ce4e5b9; t = (t ^ t >> 27) * 0x94d049bb133111eb; t ^ t >> 31", 64
    )
    return (int(mixer(index * 0x9E3779B97F4A7C15 & MASK_64)) for index in count(1))


def generate_java_integers():
    return generate_congruential(0x5DEECE66D, 11, 2**48, lambda state: ctypes.c_int32(state >> 16).value)


def generate_python_words(width):
    rng = random.Random(1)
    return (rng.getrandbits(width) for _ in count())


def assert_predicted(outputs, known_count):
    prediction = bits.predict_sequence(list(islice(outputs, known_count)), PREDICTED_COUNT, seconds=120)
    assert prediction.values == list(islice(outputs, PREDICTED_COUNT))
    assert prediction.found
    return prediction


GENERATORS = {
    "constant": (lambda: iter(lambda: 1000, None), 10, "x[n] = x[n-1]"),
    "slow counter": (lambda: (3 * index % 1000 for index in count()), 500, "(x[n-1] + 3) mod 1000"),
    "cubes": (lambda: (index**3 for index in count()), 14, "3 * x[n-1] - 3 * x[n-2] + x[n-3] + 6"),
    "Fibonacci": (lambda: generate_recurrence(lambda x: x[-1] + x[-2], [1, 1]), 10, "x[n] = x[n-1] + x[n-2]"),
    "alternating": (lambda: generate_recurrence(lambda x: 1 - 2 * x[-1], [2]), 12, "2 * x[n-1] + 1"),
    "wrapped Fibonacci": (lambda: generate_recurrence(lambda x: (x[-1] + x[-2]) % 2**32, [1, 1]), 70, "mod 2^32"),
    "even differences": (lambda: generate_congruential(77773, 0, 2**31), 12, "mod 2^31"),
    "128-bit state": (lambda: generate_congruential(3**79, 0, 2**128, lambda s: s >> 64), 60, "s[n] >>"),
    "scaled": (lambda: generate_congruential(40014, 0, 2147483563, lambda s: s * 10**4 // 2147483563), 200, "floor"),
    "low bits": (lambda: generate_congruential(40692, 0, 2147483399, lambda s: s & 0xFFFF), 200, "s[n] mod 65536"),
    "Java": (generate_java_integers, 4, "java.util.Random"),
    "lagged": (lambda: generate_recurrence(lambda x: (x[-24] - x[-55]) % 2**32, sample_words(55, 32)), 90, "x[n-55]"),
    "xorshift128": (lambda: generate_recurrence(step_xorshift128, sample_words(4, 32)), 10, "xorshift128"),
    "xorshift64*": (lambda: (s * 0x2545F4914F6CDD1D & MASK_64 for s in iterate_function(step_xorshift64, 1)), 5, "64*"),
    "top half": (lambda: (state >> 32 for state in iterate_function(step_xorshift64, 3**39)), 80, "GF(2)"),
    "xorshift128+": (generate_xorshift128_plus, 280, "s[n] + s[n+1]"),
    "xoshiro256**": (generate_xoshiro256, 280, "xoshiro256**"),
    "splitmix64": (generate_splitmix64, 4, "splitmix64"),
    "Galois": (lambda: iterate_function(lambda s: s >> 1 ^ 0xB400 * (s & 1), 0xACE1), 12, "0xb400"),
    "Fibonacci LFSR": (
        lambda: iterate_function(lambda s: s >> 1 | (s & 45).bit_count() % 2 << 15, 0xACE1),
        40,
        "x[n-16]",
    ),
    "getrandbits(32)": (lambda: generate_python_words(32), 624, "MT19937"),
    "getrandbits(64)": (lambda: generate_python_words(64), 313, "the low half first"),
    "formula": (lambda: iterate_function(lambda s: (s ^ s >> 7) * 69069 & MASK_32, 3**20), 200, "f(x)"),
}


@pytest.mark.parametrize(("generate_outputs", "known_count", "expected_text"), GENERATORS.values(), ids=GENERATORS)
def test_generator_is_recovered(generate_outputs, known_count, expected_text):
    prediction = assert_predicted(generate_outputs(), known_count)
    assert expected_text in "\n".join(prediction.format_details())


@pytest.mark.parametrize("family", [family for family in FAMILIES if family != "unpredictable"])
def test_sure_values_of_random_generators_are_right(family):
    sample_outputs, known_count = FAMILIES[family]
    rng = random.Random(family)
    for _ in range(3):
        outputs = sample_outputs(rng)
        prediction = bits.predict_sequence(list(islice(outputs, known_count)), PREDICTED_COUNT)
        is_right = np.equal(prediction.values, list(islice(outputs, PREDICTED_COUNT)), dtype=object)
        assert sum(prediction.sure) > PREDICTED_COUNT * 0.8
        assert is_right[prediction.sure].all()


def test_truncated_values_that_depend_on_the_unknown_increment_are_marked():
    outputs = list(islice(generate_congruential(3**19, 7**11, 2**32, lambda state: state >> 16), 2200))

    prediction = bits.predict_sequence(outputs[:200], 2000)

    assert prediction.status == "undecided"
    assert 0 < prediction.sure.count(False) < 100
    assert np.equal(prediction.values, outputs[200:])[prediction.sure].all()


@pytest.mark.skipif(sys.platform != "linux", reason="needs glibc")
def test_glibc_random_is_recovered():
    library = ctypes.CDLL(None)
    library.srandom(2024)
    assert "glibc" in assert_predicted(iter(library.random, None), 200).generator.name


def test_mersenne_twister_64_gives_the_value_that_the_cpp_standard_requires():
    multiplier = 6364136223846793005
    seeds = [5489]
    for index in range(1, 312):
        seeds.append((multiplier * (seeds[-1] ^ seeds[-1] >> 62) + index) & MASK_64)
    outputs = []
    for word in seeds:
        word ^= word >> 29 & 0x5555555555555555
        word ^= word << 17 & 0x71D67FFFEDA60000
        word ^= word << 37 & 0xFFF7EEE000000000
        outputs.append(word ^ word >> 43)

    assert bits.predict_sequence(outputs, 10_000, seconds=0.01).values[-1] == 9981545732273789042


UNPREDICTABLE_SEQUENCES = {
    "one value": [7],
    "primes": [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47],
    "square roots": [math.isqrt(10**12 * index) for index in range(30)],
    "random bits": sample_words(200, 1),
    "random words": sample_words(30, 32),
    "corrupt twister": [*islice(generate_python_words(32), 623), 12345],
    "corrupt last value": [*islice(generate_congruential(16807, 0, 2**31 - 1), 30), 12345],
}


@pytest.mark.parametrize("values", UNPREDICTABLE_SEQUENCES.values(), ids=UNPREDICTABLE_SEQUENCES)
def test_other_sequences_are_not_found(values):
    prediction = bits.predict_sequence(values, seconds=0.05)
    assert not prediction.found
    assert not any(prediction.sure)


def test_counter_is_not_taken_for_a_shift_register():
    assert not list(fit_gf2_recurrence([index ^ index >> 1 for index in range(200)]))


def test_fit_without_withheld_values_is_undecided():
    prediction = bits.predict_sequence([1, 2, 4, 8, 16], 2)
    assert (prediction.status, prediction.values, prediction.withheld_count) == ("undecided", [32, 64], 0)
    assert pickle.loads(pickle.dumps(prediction)) == prediction


@pytest.mark.parametrize(
    ("values", "predicted_count", "message"),
    [
        ([], 1, "number of values"),
        ([1, 2.5], 1, "must be integers, got '2.5'"),
        ([1, 2], -1, "count must be"),
        ([2**2000], 1, "bit length"),
        ([10**exponent for exponent in range(20)], 10_000, "count is too large"),
    ],
)
def test_invalid_arguments_are_rejected(values, predicted_count, message):
    with pytest.raises(InputError, match=message):
        bits.predict_sequence(values, predicted_count)
