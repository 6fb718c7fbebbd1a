"""The schedule of the mixer solvers. It continues from one round of the search to the next."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import NamedTuple, final

import numpy as np
from numpy.typing import NDArray

from rulewright.bits._chains import (
    Chain,
    ChainSet,
    Step,
    Words,
    apply_chain,
    build_chain_term,
    get_width,
    invert_chain,
    list_shift_steps,
    to_words,
)
from rulewright.bits.formulas import Term, make_variable
from rulewright.bits.search._budget import Budget
from rulewright.bits.search._row_set import RowSet
from rulewright.bits.search.mixers._affine import MIN_ACCURACY, match_affine_chains
from rulewright.bits.search.mixers._collisions import scan_lowest_bits
from rulewright.bits.search.mixers._known import GOLDEN_INCREMENTS, list_known_multipliers
from rulewright.bits.search.mixers._lattice_scan import ROW_COUNT, find_relations, recover_multipliers, scan_candidates
from rulewright.bits.search.mixers._left_xorshift import list_outer_steps, solve_left_xorshift
from rulewright.bits.search.mixers._linear_runs import match_linear_runs
from rulewright.bits.search.mixers._two_products import (
    OuterSteps,
    match_remaining_steps,
    solve_large_shift,
    solve_small_shift,
)

type _Stages = Sequence[Sequence[Chain]]

_WIDTHS = (16, 32, 64)
_MIN_ROW_COUNT = 8
_MIN_DENSE_ROW_COUNT = 40
_MAX_ROW_COUNT = 400
_MAX_BIT_BIAS = 2.5  # of an output bit's frequency, times sqrt(rows); five standard deviations
_MAX_PAIRS = 6
_MAX_ONE_SIDED_PAIRS = 2
_WORK_MULTIPLIER = 24  # This takes about as long as all other strategies together.
_EARLY_WORK_MULTIPLIER = 2  # Most tables are solved in the early rounds, which would otherwise take twice as long.
_MAX_EARLY_ROUND_WORK = 1 << 23  # This round takes about a second.

# Estimated costs, in the work units of `Budget`
_MAX_BATCH_WORK = 300_000_000  # of a scan, before its hits are solved
_RELATION_WORK = 120_000
_AFFINE_KEY_WORK = 8
_COLLISION_WORK = 30_000
_SMALL_SHIFT_WORK = 150_000
_LARGE_SHIFT_WORK = 4_000_000
_REMAINING_STEPS_WORK = 10_000_000
_LINEAR_RUN_WORK = 1_000_000
_LOW_BIT_KEY_WORK = 40


class _Progress(NamedTuple):
    """A short piece of work, and the chains that it may have found."""

    work_units: int
    chains: Iterable[Chain] = ()


@final
class MixerStrategy:
    """Proposes mixers of one input, if the outputs look like those of a permutation of the words."""

    def __init__(self) -> None:
        self._solvers: dict[Term, _MixerSolver] | None = None
        self._deferred_work = 0

    def __call__(self, rows: RowSet, budget: Budget) -> Iterator[Term]:
        if self._solvers is None:
            self._solvers = _create_solvers(rows, budget.rng)
        total_work = self._allocate_work(budget.work_units)
        for argument, solver in self._solvers.items():
            # With several inputs, a mixer of one of them is less likely, and gets less work.
            work_units = total_work // len(self._solvers) ** 3
            if chains := solver.advance_schedule(work_units, budget):
                self._solvers = {}
                yield from (build_chain_term(chain, argument, rows.width) for chain in chains)
                return

    def _allocate_work(self, round_work: int) -> int:
        """Return the work for a round with a budget of `round_work`. Early rounds defer most of theirs."""
        self._deferred_work += round_work * _WORK_MULTIPLIER
        is_early = round_work <= _MAX_EARLY_ROUND_WORK
        work_units = round_work * _EARLY_WORK_MULTIPLIER if is_early else self._deferred_work
        self._deferred_work -= work_units
        return work_units


def _create_solvers(rows: RowSet, rng: np.random.Generator) -> dict[Term, _MixerSolver]:
    if rows.width not in _WIDTHS:
        return {}
    arguments = [make_variable(index) for index in range(rows.input_count)]
    if rows.input_count == 2:
        arguments += [Term(operator, *arguments) for operator in ("xor", "add")]
    solvers = {}
    for argument in arguments:
        inputs = to_words(rows.evaluate_term(argument), rows.width)
        indices = _select_rows(inputs, rng)
        outputs = to_words(rows.outputs[indices], rows.width)
        if len(indices) >= _MIN_ROW_COUNT and _is_nearly_uniform(outputs):
            solvers[argument] = _MixerSolver(inputs[indices], outputs)
    return solvers


def _select_rows(inputs: Words, rng: np.random.Generator) -> NDArray[np.intp]:
    """Return rows with distinct inputs. Those with edge values are last, and are omitted if there are enough others."""
    width = get_width(inputs)
    indices = rng.permutation(np.unique(inputs, return_index=True)[1])
    transition_counts = np.bitwise_count(inputs ^ (inputs >> 1))[indices].astype(int)
    is_dense = transition_counts > width * 5 // 16
    if is_dense.sum() >= _MIN_DENSE_ROW_COUNT:
        return np.asarray(indices[is_dense][:_MAX_ROW_COUNT])
    return np.asarray(indices[np.argsort(-transition_counts, kind="stable")][:_MAX_ROW_COUNT])


def _is_nearly_uniform(words: Words) -> bool:
    frequencies = np.unpackbits(words[:, None].view(np.uint8), axis=1).mean(axis=0)
    biased_fraction = (np.abs(frequencies - 0.5) > min(0.49, _MAX_BIT_BIAS / np.sqrt(len(words)))).mean()
    return bool(biased_fraction < 1 / 4 and len(np.unique(words)) >= MIN_ACCURACY * len(words))


def _select_pairs(scores: dict[tuple[Chain, Chain], float]) -> list[tuple[Chain, Chain]]:
    """Return the best prefixes and suffixes. Many wrong ones have a smaller gap, such as those next to a rotation."""
    ranking = sorted(scores, key=lambda pair: -round(scores[pair]))
    one_sided_pairs = [[pair for pair in ranking if not pair[side]][:_MAX_ONE_SIDED_PAIRS] for side in (0, 1)]
    return ranking[:_MAX_PAIRS] + one_sided_pairs[0] + one_sided_pairs[1]


@final
class _MixerSolver:
    """The search for one chain from `inputs` to `outputs`, both of shape (rows,)."""

    def __init__(self, inputs: Words, outputs: Words) -> None:
        self._inputs = inputs
        self._outputs = outputs
        self._width = get_width(inputs)
        self._relations: dict[tuple[Chain, bool], NDArray[np.int64]] = {}
        self._solved_pairs: set[tuple[Chain, Chain]] = set()
        self._unsolved_hits: list[tuple[OuterSteps, list[tuple[int, int]]]] = []
        self._schedule = self._generate_schedule()
        self._work_balance = 0

    def advance_schedule(self, work_units: int, budget: Budget) -> list[Chain]:
        """Continue for about `work_units`, and return the chains that match most rows as soon as there are any."""
        self._work_balance += work_units
        while self._work_balance > 0 and not budget.is_cancelled and (progress := next(self._schedule, None)):
            self._work_balance -= progress.work_units
            if chains := list(progress.chains):
                return chains
        return []

    def _generate_schedule(self) -> Iterator[_Progress]:
        """Order the hypotheses by their cost, and by how common they are in hash functions."""
        width = self._width
        xorshifts = list_shift_steps(width, "xorshr")
        steps = list_shift_steps(width, "xorshr", "rotl", "xorshl")
        products = [(), *((Step("mul", factor),) for factor in list_known_multipliers(width))]
        increments = [(Step("add", GOLDEN_INCREMENTS.get(width, 1)),), (Step("add", 1),)]
        dimension = width // 8

        yield from self._match_one_product([steps], [steps])
        yield from self._scan_lattices([xorshifts], [xorshifts], max(dimension, 6))
        yield from self._match_one_product([steps, steps], [steps, steps])
        yield from self._match_linear_runs()
        yield from self._scan_left_xorshifts([steps], [steps])
        yield from self._scan_left_xorshifts([], [steps, steps])
        yield from self._scan_left_xorshifts([steps, steps], [])
        yield from self._scan_collisions([steps], [steps])
        yield from self._scan_lattices([steps], [steps], max(dimension, 6))
        if len(self._inputs) >= ROW_COUNT:  # Without a scan, all rows are used, which detects smaller shifts.
            yield from self._solve_lattice_hit((), ())
        yield from self._match_one_product([xorshifts, products, xorshifts], [xorshifts, products, xorshifts])
        yield from self._scan_lattices([increments, xorshifts], [xorshifts], max(dimension, 6))
        yield from self._scan_lattices([xorshifts], [xorshifts], 2 * dimension)
        yield from self._retry_lattice_hits()
        yield from self._scan_lattices([], [steps, steps], max(dimension, 6))
        yield from self._scan_lattices([steps, steps], [], max(dimension, 6))
        yield from self._scan_lattices([steps], [steps], 2 * dimension)
        if width == 32:  # The last scan had only 8 dimensions at this width.
            yield from self._scan_lattices([steps], [steps], 4 * dimension)
        yield from self._retry_lattice_hits()
        yield from self._match_three_steps(steps)
        yield from self._scan_lattices([steps], [steps, steps], 4)
        yield from self._scan_lattices([steps, steps], [steps], 4)

    def _match_one_product(self, prefix_stages: _Stages, suffix_stages: _Stages) -> Iterator[_Progress]:
        prefixes = ChainSet(prefix_stages)
        suffixes = ChainSet(suffix_stages, is_inverse=True)
        work_units = _AFFINE_KEY_WORK * (prefixes.chain_count + suffixes.chain_count)
        yield _Progress(work_units)  # The cost is paid first, so that a short round doesn't run a long match.
        yield _Progress(0, match_affine_chains(self._inputs, self._outputs, prefixes, suffixes))

    def _match_linear_runs(self) -> Iterator[_Progress]:
        yield _Progress(_LINEAR_RUN_WORK)
        yield _Progress(0, match_linear_runs(self._inputs, self._outputs))

    def _scan_left_xorshifts(self, prefix_stages: _Stages, suffix_stages: _Stages) -> Iterator[_Progress]:
        prefixes = ChainSet(prefix_stages)
        suffixes = ChainSet(suffix_stages, is_inverse=True)
        yield _Progress(_LOW_BIT_KEY_WORK * (prefixes.chain_count + suffixes.chain_count))
        for prefix, suffix in list_outer_steps(self._inputs, self._outputs, prefixes, suffixes):
            outer = OuterSteps(self._inputs, self._outputs, prefix, suffix)
            yield _Progress(_SMALL_SHIFT_WORK, outer.complete_chains(solve_left_xorshift(*outer.compute_middle_rows())))

    def _match_three_steps(self, steps: Sequence[Chain]) -> Iterator[_Progress]:
        """This is slower than `_match_linear_runs`, but needs fewer rows, and tolerates corrupt ones."""
        for step in steps[1:]:
            yield from self._match_one_product([[step], steps, steps], [steps])
            yield from self._match_one_product([steps], [[step], steps, steps])

    def _scan_collisions(self, prefix_stages: _Stages, suffix_stages: _Stages) -> Iterator[_Progress]:
        prefixes = ChainSet(prefix_stages)
        suffixes = ChainSet(suffix_stages, is_inverse=True)
        lowest_bits = suffixes.evaluate_chains(self._outputs) & 1 == 1
        for prefix in map(prefixes.get_chain, range(prefixes.chain_count)):
            yield _Progress(_COLLISION_WORK)
            for index in scan_lowest_bits(apply_chain(prefix, self._inputs), lowest_bits):
                outer = OuterSteps(self._inputs, self._outputs, prefix, suffixes.get_chain(index))
                yield _Progress(_SMALL_SHIFT_WORK, solve_small_shift(outer))

    def _scan_lattices(self, prefix_stages: _Stages, suffix_stages: _Stages, dimension: int) -> Iterator[_Progress]:
        """Test every prefix with every suffix. The relations are computed for the smaller of the two sets."""
        if len(self._inputs) < ROW_COUNT:
            return
        chain_sets = (ChainSet(prefix_stages), ChainSet(suffix_stages, is_inverse=True))
        outer_set, inner_set = sorted(chain_sets, key=lambda chain_set: chain_set.chain_count)
        words = (self._outputs if inner_set.is_inverse else self._inputs)[:ROW_COUNT]
        candidates = np.ascontiguousarray(inner_set.evaluate_chains(words).T).astype(np.int64)
        scan_work = len(candidates) * dimension**2 * self._width // 4
        outer_chains = map(outer_set.get_chain, range(outer_set.chain_count))
        for batch in batched(outer_chains, 1 + _MAX_BATCH_WORK // scan_work, strict=False):
            scores = {}
            for chain in batch:
                key = (chain, outer_set.is_inverse)
                yield _Progress(scan_work + _RELATION_WORK * (key not in self._relations))
                hits = scan_candidates(self._get_relations(*key)[:dimension], candidates, self._width)
                for index, score in hits.items():
                    other = inner_set.get_chain(index)
                    scores[(other, chain) if outer_set.is_inverse else (chain, other)] = score
            for prefix, suffix in _select_pairs(scores):
                yield from self._solve_lattice_hit(prefix, suffix)

    def _solve_lattice_hit(self, prefix: Chain, suffix: Chain) -> Iterator[_Progress]:
        if (prefix, suffix) in self._solved_pairs:
            return
        self._solved_pairs.add((prefix, suffix))
        outer = OuterSteps(self._inputs, self._outputs, prefix, suffix)
        yield _Progress(_RELATION_WORK)
        if multiplier_pairs := recover_multipliers(*outer.compute_middle_rows()):
            yield _Progress(_LARGE_SHIFT_WORK, solve_large_shift(outer, multiplier_pairs))
            self._unsolved_hits.append((outer, multiplier_pairs))

    def _retry_lattice_hits(self) -> Iterator[_Progress]:
        """Allow more steps beside the multipliers. This is deferred, since a later scan solves most hits sooner."""
        while self._unsolved_hits:
            yield _Progress(_REMAINING_STEPS_WORK, match_remaining_steps(*self._unsolved_hits.pop(0)))

    def _get_relations(self, chain: Chain, is_suffix: bool) -> NDArray[np.int64]:
        if (chain, is_suffix) not in self._relations:
            words = invert_chain(chain, self._outputs) if is_suffix else apply_chain(chain, self._inputs)
            self._relations[chain, is_suffix] = find_relations(words[:ROW_COUNT])
        return self._relations[chain, is_suffix]
