"""The frames on which the families are fitted, with the statistics that they share."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal, final

import numpy as np
from numpy.typing import NDArray

from rulewright import native
from rulewright.bits.captures import Frame
from rulewright.bits.checksums._layout import Field, Layout
from rulewright.bits.checksums._model import OffsetTable, read_keys

_MAX_PAIR_COUNT = 40
_LONG_FRAME_BYTES = 256  # Frames are paired in random order, except that longer ones than this come last.


@final
class Sample:
    """Distinct frames, in the order of capture.

    Args:
        frames: The frames.
        deadline: The time at which `iterate_until_deadline` stops, on the clock of `native`.
        rng: The source of the order in which frames are paired.

    Attributes:
        max_miss_count: The number of frames that a candidate may miss and still be scored.
        min_length: The number of bytes in the shortest frame.
        has_fixed_length: Whether all frames have that length.
        matrix: The bytes, of shape (frames, columns). If lengths differ, a row is the first `min_length` bytes of a
            frame followed by its last `min_length` bytes, so that indices from either end are valid.
    """

    def __init__(self, frames: Sequence[Frame], deadline: float, rng: np.random.Generator) -> None:
        self.frames = frames
        self.deadline = deadline
        self.rng = rng
        self.data = [data for data, _ in frames]
        self.max_miss_count = len(frames) // 4 if len(frames) > 4 else 0
        self.min_length = min(map(len, self.data))
        self.has_fixed_length = self.min_length == max(map(len, self.data))
        self.identifiers = {identifier for _, identifier in frames}
        rows = self.data
        if not self.has_fixed_length:
            rows = [data[: self.min_length] + data[len(data) - self.min_length :] for data in rows]
        self.matrix = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), len(rows[0]))
        shuffled_indices: list[int] = rng.permutation(len(frames)).tolist()
        self.order = sorted(shuffled_indices, key=lambda index: len(self.data[index]) // _LONG_FRAME_BYTES)
        self._values: dict[Field, list[int]] = {}
        self._cleared_data: dict[tuple[Field, int], list[bytes]] = {}
        self._pairs: dict[tuple[Field | None, bool], list[tuple[int, int]]] = {}

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def column_count(self) -> int:
        return int(self.matrix.shape[1])

    @cached_property
    def varying_mask(self) -> int:
        """The bits of a row of `matrix`, as a big-endian integer, that vary more often than corruption explains."""
        set_bit_counts = np.unpackbits(self.matrix, axis=1).sum(axis=0, dtype=np.intp)
        minority_counts = np.minimum(set_bit_counts, len(self) - set_bit_counts)
        return int.from_bytes(np.packbits(minority_counts > len(self) // 14).tobytes())

    @cached_property
    def varying_columns(self) -> NDArray[np.bool_]:
        """Whether each column of `matrix` has a bit of `varying_mask`."""
        return np.asarray(np.frombuffer(self.varying_mask.to_bytes(self.column_count), np.uint8) != 0)

    @property
    def is_expired(self) -> bool:
        return native.read_compile_free_clock() > self.deadline

    def iterate_until_deadline[Item](self, items: Sequence[Item]) -> Iterator[Item]:
        for item in items:
            if self.is_expired:
                return
            yield item

    def get_values(self, field: Field) -> list[int]:
        """Return the value of `field` in each frame. One that can't be read counts as 0."""
        if field not in self._values:
            self._values[field] = [max(value, 0) for value in field.read_values(self.data)]
        return self._values[field]

    def get_cleared_data(self, layout: Layout) -> list[bytes]:
        key = (layout.field, layout.padding)
        if key not in self._cleared_data:
            self._cleared_data[key] = layout.clear_fields(self.frames)
        return self._cleared_data[key]

    def extract_messages(self, layout: Layout) -> list[bytes]:
        return layout.extract_messages(self.frames, self.get_cleared_data(layout))

    def get_pairs(self, selector: Field | None = None, match_lengths: bool = True) -> list[tuple[int, int]]:
        """Return pairs of indices of frames with equal identifiers, lengths and values of `selector`.

        Whatever depends only on those cancels in a pair's difference. Successive pairs share a frame where they can, so
        that a few of them are likely to avoid all corrupt frames.
        """
        if (selector, match_lengths) not in self._pairs:
            keys = read_keys(self.frames, selector)
            classes = defaultdict(list)
            for index in self.order:
                data, identifier = self.frames[index]
                classes[identifier, keys[index], match_lengths and len(data)].append(index)
            # The time of a GCD is quadratic in the length, so the shortest frames come first.
            groups = sorted(classes.values(), key=lambda indices: len(self.data[indices[0]]))
            pairs = [pair for indices in groups for pair in pairwise(indices)]
            self._pairs[selector, match_lengths] = pairs[:_MAX_PAIR_COUNT]
        return self._pairs[selector, match_lengths]

    def group_layouts(self, layouts: Sequence[Layout]) -> list[list[Layout]]:
        """Group the layouts of one field that differ only in constant leading bytes, which cancel in differences."""
        groups = defaultdict(list)
        for layout in layouts:
            varying_mask = layout.make_frame_mask(self.column_count) & self.varying_mask
            groups[varying_mask, layout.stop, layout.skips_field, layout.padding].append(layout)
        return list(groups.values())

    def find_mode[Value: Hashable](self, residues: Sequence[Value]) -> tuple[Value, int] | None:
        """Return the most common of `residues` and the number of others, or None if that exceeds `max_miss_count`."""
        if len(set(residues)) > self.max_miss_count + 1:
            return None
        value, count = Counter(residues).most_common(1)[0]
        miss_count = len(residues) - count
        return (value, miss_count) if miss_count <= self.max_miss_count else None

    def fit_table(
        self, residues: Sequence[int], selector: Field | None, operator: Literal["^", "+"]
    ) -> tuple[OffsetTable, int] | None:
        """Return the most common residue for each value of `selector` and the number of others, if they are few."""
        counters: defaultdict[int, Counter[int]] = defaultdict(Counter)
        for key, residue in zip(read_keys(self.frames, selector), residues, strict=True):
            counters[key][residue] += 1
        modes = {key: counter.most_common(1)[0] for key, counter in sorted(counters.items())}
        miss_count = len(self) - sum(count for _, count in modes.values())
        if len(modes) == 1 or miss_count > min(self.max_miss_count, (len(self) - len(modes)) // 4):
            return None
        unconfirmed_keys = frozenset(key for key, (_, count) in modes.items() if count == 1 and miss_count)
        entries = {key: residue for key, (residue, _) in modes.items()}
        return OffsetTable(selector, operator, entries, unconfirmed_keys), miss_count


def compute_table_cost(table: OffsetTable, width: int) -> float:
    """Return the description length in bits of the selector and the entries."""
    return (4 if table.selector is None else 8) + math.log2(len(table.entries)) + len(table.entries) * width
