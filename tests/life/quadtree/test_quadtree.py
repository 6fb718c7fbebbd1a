"""Quadtrees, tested against lists of cells, and macrocell files that are too large to list."""

import numpy as np
import pytest
from PIL import Image

from rulewright import InputError, life
from rulewright.life import Box, Pattern
from rulewright.life.quadtree import TreePattern, build_tree, convert_leaves, list_cells

LEAF_TYPES = [(0, False), (2, False), (3, True), (4, True)]  # (leaf level, is packed)
BLOCK_LEAF = "$.**$.**$"


def make_block_lattice(level):
    """Return a macrocell file of a square, 2^`level` cells wide, with a block in every 8 × 8 cells."""
    nodes = [f"{node + 3} {node} {node} {node} {node}" for node in range(1, level - 2)]
    return "\n".join(["[M2]", BLOCK_LEAF, *nodes])


@pytest.mark.parametrize("source_type", LEAF_TYPES)
@pytest.mark.parametrize("target_type", LEAF_TYPES)
@pytest.mark.parametrize("shape", [(1, 1), (50, 37)])
def test_converted_tree_has_same_cells(rng, source_type, target_type, shape):
    offset = rng.integers(-shape[0], shape[0], 2).tolist()
    expected = Pattern.from_array(life.make_soup(rng, shape, 0.3) | np.eye(*shape, dtype=np.uint8)).translate(*offset)
    actual = TreePattern(tree=convert_leaves(build_tree(expected, *source_type), *target_type))
    assert (actual.population, actual.box) == (expected.population, expected.box)
    assert actual.has_same_cells(expected)
    assert np.array_equal(actual.to_array(Box(-3, 2, 21, 9)), expected.to_array(Box(-3, 2, 21, 9)))


@pytest.mark.parametrize("block_level", [1, 3, 5])
def test_list_cells_downsamples(rng, block_level):
    pattern = Pattern.from_array(life.make_soup(rng, (256, 256), 0.001)).translate(-128, -127)
    columns, rows, _ = list_cells(build_tree(pattern, 4, True), Box(-128, -127, 256, 256), block_level)
    expected = zip((pattern.x + 128) >> block_level, (pattern.y + 127) >> block_level, strict=True)
    assert set(zip(columns, rows, strict=True)) == set(expected)


def test_huge_macrocell_loads_runs_and_is_written(tmp_path):
    start = life.parse(make_block_lattice(100))
    assert start.population == 4**98
    assert start.box == Box(1 - 2**99, 2 - 2**99, 2**100 - 6, 2**100 - 6)

    life.write(tmp_path / "end.mc", life.run(start, 10**20))
    end = life.read(tmp_path / "end.mc")
    assert (end.population, end.box, end.generation) == (start.population, start.box, 10**20)
    assert len((tmp_path / "end.mc").read_text().splitlines()) == 3 + 98

    life.write(tmp_path / "end.png", end, viewport=Box(0, 1, 8, 8), scale=1)
    with Image.open(tmp_path / "end.png") as image:
        assert np.argwhere(image).tolist() == [[1, 1], [1, 2], [2, 1], [2, 2]]


def test_huge_macrocell_is_rejected_where_cells_are_listed(tmp_path):
    start = life.parse(make_block_lattice(20))
    with pytest.raises(InputError, match="too many to hold"):
        life.run(start, 1, algorithm="tiles")
    with pytest.raises(InputError, match="too many to hold"):
        life.write(tmp_path / "start.rle", start)


@pytest.mark.parametrize(
    ("nodes", "expected_cells"),
    [
        ("", []),
        ("$\n4 1 1 0 0", []),
        ("$.*$", [(-3, -2)]),
        ("*$\n4 0 0 0 0\n4 0 0 0 1\n5 2 0 0 3", [(8, 9)]),
        ("1 0 1 0 0", [(0, 0)]),
    ],
)
def test_degenerate_macrocell_has_expected_cells(nodes, expected_cells):
    pattern = life.parse(f"[M2]\n{nodes}\n")
    assert list(zip(pattern.x, pattern.y, strict=True)) == expected_cells


def test_macrocell_state_must_exist_under_rule():
    with pytest.raises(InputError, match="got state 2"):
        life.parse("\n".join(["[M2]", "1 2 0 0 0", *(f"{n + 1} {n} {n} {n} {n}" for n in range(1, 30))]))
