import ctypes

import numpy as np
import pytest

from rulewright.bits import sample_mixed_inputs
from rulewright.bits.formulas import (
    LANE_COUNT,
    OPERATIONS,
    Term,
    evaluate_term,
    get_lane_dtype,
    make_mask,
    make_variable,
)
from rulewright.bits.search.enumeration._inverses import get_inverse_addresses

InverseRoutine = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 6)

SAMPLES_PER_MASK_PATTERN = 15 * LANE_COUNT
INFORMATIVE_INVERSES = ("add", "mul", "xorshr", "div", "shl")


def sample_result_masks(rng, width):
    """Return masks of known bits: all bits, random bits, low bits and high bits."""
    all_ones = np.uint64(make_mask(width))
    random_masks, random_values = sample_mixed_inputs(rng, 2, SAMPLES_PER_MASK_PATTERN, width)
    shifts = random_values % np.uint64(width)
    patterns = [np.full_like(random_masks, all_ones), random_masks, all_ones >> shifts, (all_ones << shifts) & all_ones]
    return np.concatenate(patterns).astype(get_lane_dtype(width))


@pytest.mark.parametrize("width", [8, 13, 32, 64])
def test_inverses_are_sound(rng, width):
    for (name, operand_index), address in get_inverse_addresses(width).items():
        label = f"operand {operand_index} of {name}"
        result_masks = sample_result_masks(rng, width)
        unknown, other = sample_mixed_inputs(rng, 2, len(result_masks), width).astype(get_lane_dtype(width))
        operands = np.stack([unknown, other] if operand_index == 0 else [other, unknown])
        operation = Term(name, *map(make_variable, range(OPERATIONS[name].arity)))
        results = evaluate_term(operation, operands, width) & result_masks
        inferred_values = np.zeros_like(results)
        inferred_masks = np.zeros_like(results)

        arrays = (results, result_masks, other, inferred_values, inferred_masks)
        inferred_bit_count = InverseRoutine(address)(*(array.ctypes.data for array in arrays), len(results))

        assert inferred_bit_count == np.bitwise_count(inferred_masks).sum(), label
        np.testing.assert_array_equal(inferred_values, unknown & inferred_masks, err_msg=label)
        if name in INFORMATIVE_INVERSES:
            assert inferred_bit_count > 0, label
