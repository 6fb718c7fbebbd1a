"""The tile engine, tested against the reference implementation `life.step`."""

import tracemalloc

import numpy as np
import pytest

from rulewright import InputError, life, native
from rulewright.life import Box, Grid, Pattern, Rule, Universe
from rulewright.life.engine import _layout, _tile_engine
from support.life_patterns import GLIDER_RLE

B0_RULES = ["B013568/S01", "B0123478/S34678"]  # with an alternating and a permanently live background
RULES = ["B3/S23", "B2-a/S12", "B245/S3H", "W110", "B/S", "345/2/4", *B0_RULES]
BOUNDED_RULES = ["B3/S23", "B245/S3H", "345/2/4", *B0_RULES]
RULE_FAMILIES = ["counting", "Hensel", "MAP"]
# (width, height), at and around the halo widths of 4 and 8 and the tile sides of 24 and 48.
EDGE_CASE_SIZES = [(1, 1), (2, 7), (4, 5), (8, 9), (25, 23), (48, 48), (49, 47), (97, 3)]


@pytest.fixture(params=["AVX512_GEOMETRY", "NARROW_GEOMETRY"])
def geometry(request, monkeypatch):
    """Run the test with both tile sizes. Without AVX-512, LLVM splits the wide vectors."""
    monkeypatch.setattr(_tile_engine, "_select_geometry", lambda: getattr(_layout, request.param))
    if request.param == "NARROW_GEOMETRY" and native.get_target_cpu().has("avx512f"):
        monkeypatch.setenv("RULEWRIGHT_CPU", "avx2")


def run_reference(cells, rule, generations, edges, start_generation=0):
    """Return the cells that the engine should store: under a B0 rule, their difference from the background."""
    for generation in range(start_generation, start_generation + generations):
        cells = life.step(cells, rule.phases[generation % len(rule.phases)], edges)
    return cells


def make_random_states(rng, rule, shape):
    """Return a soup in which a tenth of the occupied cells are replaced by a uniformly random state."""
    is_occupied = life.make_soup(rng, shape)
    is_alive = life.make_soup(rng, shape, density=0.9)
    states = np.where(is_alive, 1, rng.integers(0, rule.states, shape))
    return (is_occupied * states).astype(np.uint8)


@pytest.mark.usefixtures("geometry")
@pytest.mark.parametrize("rule_string", BOUNDED_RULES)
@pytest.mark.parametrize("edges", ["wrap", "dead"])
def test_bounded_grid_matches_reference(rng, rule_string, edges):
    random_sizes = rng.integers(1, 160, (3, 2)).tolist()
    for width, height in EDGE_CASE_SIZES + random_sizes:
        rule = Rule.parse(rule_string).with_grid(Grid(width, height, wraps=edges == "wrap"))
        expected = make_random_states(rng, rule, (height, width))
        universe = Universe(Pattern.from_array(expected, rule))
        for generations in rng.integers(0, 20, 4).tolist():
            expected = run_reference(expected, rule, generations, edges, universe.generation)
            universe.advance(generations)
            assert np.array_equal(universe.to_pattern().to_array(), expected), (width, height)


@pytest.mark.usefixtures("geometry")
@pytest.mark.parametrize("rule_or_family", [*RULES, "23/3/256", *RULE_FAMILIES])
def test_unbounded_plane_matches_reference(rng, rule_or_family):
    is_family = rule_or_family in RULE_FAMILIES
    rule = life.make_random_rule(rng, rule_or_family) if is_family else Rule.parse(rule_or_family)
    expected = make_random_states(rng, rule, (30, 61))
    region = Box(left=-20, top=40, width=61, height=30)
    universe = Universe(Pattern.from_array(expected, rule).translate(region.left, region.top), algorithm="tiles")
    for generations in (1, 1, 8, 3, 3, 64, 0, 29):
        # A pattern grows by at most one cell per generation.
        region = region.expand(generations)
        expected = run_reference(np.pad(expected, generations), rule, generations, "dead", universe.generation)
        universe.advance(generations)
        pattern = universe.to_pattern()
        assert np.array_equal(pattern.to_array(region), expected)
        assert universe.compute_population_and_bounds() == (np.count_nonzero(expected), pattern.box)


@pytest.mark.parametrize("rule_string", B0_RULES)
def test_b0_rule_stores_difference_from_background(rng, rule_string):
    rule = Rule.parse(f"{rule_string}:T20,20")
    start = life.make_soup(rng, (20, 20))
    background_stays_alive = int(rule.table[-1])
    absolute_cells = start ^ background_stays_alive
    for generation in range(1, 6):
        absolute_cells = life.step(absolute_cells, rule)
        background = background_stays_alive or generation % 2
        assert np.array_equal(life.run(start, generation, rule).to_array(), absolute_cells ^ background)


def test_inactive_tiles_are_reactivated(rng):
    """A soup stabilises, and its gliders then collide with still lifes and oscillators in inactive tiles."""
    rule = Rule.parse("B3/S23:T300,200")
    expected = life.make_soup(rng, (200, 300))
    universe = Universe(Pattern.from_array(expected, rule))
    for generations in (2000, 5, 5, 5, 1003):
        universe.advance(generations)
        expected = run_reference(expected, rule, generations, "wrap")
        assert np.array_equal(universe.to_pattern().to_array(), expected)


def test_multithreaded_run_matches_reference(rng):
    cells = life.make_soup(rng, (700, 700))  # at least 225 tiles, which is above MIN_PARALLEL_TILES
    rule = Rule.parse("B3/S23:T700,700")
    assert np.array_equal(life.run(cells, 50, rule).to_array(), run_reference(cells, rule, 50, "wrap"))


def test_thread_count_does_not_affect_growing_pattern(rng):
    start = Pattern.from_array(life.make_soup(rng, (700, 700)), "B2/S")
    assert life.run(start, 500, threads=1, algorithm="tiles").has_same_cells(life.run(start, 500, algorithm="tiles"))


def test_moving_glider_uses_constant_memory():
    start = life.parse(GLIDER_RLE)
    life.run(start, 100_000, algorithm="tiles")  # Load the kernels before tracing.
    tracemalloc.start()
    end = life.run(start, 4_000_000, algorithm="tiles")
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert end.has_same_cells(start.translate(1_000_000, 1_000_000))
    assert peak_bytes < 1_000_000


def test_stable_pattern_skips_remaining_generations():
    blinker = life.parse("3o!")
    assert life.run(blinker, 10**18 - 1, algorithm="tiles").box == Box(left=1, top=-1, width=1, height=3)


def test_growth_beyond_memory_limit_raises():
    with pytest.raises(InputError, match="memory limit of 1 MB"):
        life.run(life.parse("2o$2o!", "B1/S012345678"), 10_000, algorithm="tiles", memory_megabytes=1)
