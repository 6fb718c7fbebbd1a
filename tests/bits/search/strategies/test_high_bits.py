import numpy as np

from rulewright.bits import Table
from rulewright.bits.search import Budget, RowSet
from rulewright.bits.search.strategies._high_bits import solve_high_bits


def test_consecutive_inputs_with_random_outputs_give_no_terms(rng):
    outputs = rng.integers(2**32, size=16)
    rows = RowSet.from_table(Table.of(np.stack([np.arange(16), outputs], axis=1)))

    terms = list(solve_high_bits(rows, Budget(work_units=1 << 20, memory_bytes=1 << 20, rng=rng)))

    assert terms == []
