"""Kernels that run passes over the active tiles, on one or more threads. `_layout` describes the arrays.

A tile becomes inactive when a pass changes neither it nor its halo, since the next pass would do the same. Still
lifes, and oscillators whose period divides the pass length, therefore take no time. A pass reads one cell buffer and
writes the other; an inactive tile is identical in both.
"""

import numpy as np

from rulewright.life.engine._layout import (
    ACTIVE_ROW,
    CHANGES_ROW,
    CHUNKS_PER_THREAD,
    DIRECTION_COUNT,
    FINISHED_CHUNKS,
    FIRST_CHUNK_CLAIM,
    MAX_TILES_PER_CALL,
    MIN_PARALLEL_TILES,
    NULL_TILE,
    PUBLISHED_PASSES,
    REQUESTED_NEIGHBOURS_ROW,
    STATUS_OUT_OF_TILES,
    STATUS_PAUSED,
    STOP_REQUESTED,
    TILE_CHANGED,
    TILE_INDEX_ROW,
)
from rulewright.life.engine._tiles import Array, get_or_create_neighbour
from rulewright.native.jit import atomic_add, atomic_load, atomic_max, call_address, count_trailing_zeros, jit

# The work, in tile passes, after which the driver returns so that Python can show progress and handle Ctrl-C.
_MAX_WORK_PER_CALL = 500_000
_SCANNED_TILES_PER_WORK_UNIT = 256


@jit
def run_tiles(context: Array, tiles: Array, cells: Array, flags: Array, queue: Array, start: int, end: int) -> None:
    """Run the current pass on the tiles in `queue[start:end]`, and flag the tiles that the next pass must run."""
    first_tile_address = cells.ctypes.data + cells.strides[1]
    source_address = first_tile_address + context.current_buffer * cells.strides[0]
    destination_address = first_tile_address + (1 - context.current_buffer) * cells.strides[0]
    for queue_index in range(start, end, context.tiles_per_call):
        call_address(
            context.kernel_address,
            source_address,
            destination_address,
            tiles.ctypes.data,
            queue.ctypes.data + TILE_INDEX_ROW * queue.strides[0] + queue_index * queue.strides[1],
            queue.ctypes.data + CHANGES_ROW * queue.strides[0] + queue_index * queue.strides[1],
            context.pass_length,
            context.parity,
        )

    for queue_index in range(start, end):
        index = np.uint32(queue[TILE_INDEX_ROW, queue_index])  # An unsigned index needs no check for wraparound.
        changes = queue[CHANGES_ROW, queue_index]
        if changes & TILE_CHANGED:
            # Activate the tile, and each neighbour whose halo changed. To avoid a branch, an unaffected direction
            # activates the tile itself again. All threads store the same value, so no atomics are needed.
            tile = tiles[index]
            flags[ACTIVE_ROW, index] = 1
            for direction in range(DIRECTION_COUNT):
                neighbour = np.uint32(tile.neighbours[direction])
                flags[ACTIVE_ROW, neighbour if changes >> direction & 1 else index] = 1

            # Request the affected neighbours that don't exist yet.
            if changes & tile.missing_neighbours:
                flags[REQUESTED_NEIGHBOURS_ROW, index] = changes & tile.missing_neighbours


@jit
def get_counter_address(counters: Array, row: int) -> int:
    return int(counters.ctypes.data + row * counters.strides[0])


@jit
def run_unclaimed_chunks(
    context: Array,
    tiles: Array,
    cells: Array,
    flags: Array,
    queue: Array,
    counters: Array,
    pass_number: int,
    thread_index: int,
) -> None:
    """Claim and run every chunk of the queue that no other thread has claimed in pass `pass_number`.

    A thread starts with its own chunks, whose tiles are still in its cache, and then steals the others' in reverse
    order. No thread waits for one that has claimed nothing, so a loaded machine slows a pass only proportionally.
    """
    chunk_count = len(counters) - FIRST_CHUNK_CLAIM
    for attempt in range(chunk_count):
        offset = attempt if attempt < CHUNKS_PER_THREAD else CHUNKS_PER_THREAD - 1 - attempt
        chunk = (thread_index * CHUNKS_PER_THREAD + offset) % chunk_count
        claim_address = get_counter_address(counters, FIRST_CHUNK_CLAIM + chunk)
        # The load avoids a write to the cache line of a chunk that is already claimed.
        if atomic_load(claim_address) < pass_number and atomic_max(claim_address, pass_number) < pass_number:
            call_count = (context.queue_length + MAX_TILES_PER_CALL - 1) // MAX_TILES_PER_CALL
            start = call_count * chunk // chunk_count * MAX_TILES_PER_CALL
            end = min(call_count * (chunk + 1) // chunk_count * MAX_TILES_PER_CALL, context.queue_length)
            run_tiles(context, tiles, cells, flags, queue, start, end)
            atomic_add(get_counter_address(counters, FINISHED_CHUNKS), 1)


@jit
def run_worker(
    contexts: Array, tiles: Array, cells: Array, flags: Array, queue: Array, counters: Array, thread_index: int
) -> int:
    """Run chunks of each pass that the coordinator publishes, until it requests a stop."""
    last_pass_number = 0
    while not atomic_load(get_counter_address(counters, STOP_REQUESTED)):
        pass_number = atomic_load(get_counter_address(counters, PUBLISHED_PASSES))
        if pass_number > last_pass_number:
            run_unclaimed_chunks(contexts[0], tiles, cells, flags, queue, counters, pass_number, thread_index)
            last_pass_number = pass_number
    return STATUS_PAUSED


@jit
def create_requested_tiles(context: Array, tiles: Array, hash_table: Array, flags: Array, flag_words: Array) -> bool:
    """Create and activate the tiles that the previous pass requested. Return False if `tiles` is full."""
    for word_index in range((context.tile_count + 7) // 8):
        while flag_words[REQUESTED_NEIGHBOURS_ROW, word_index]:
            # A word has a byte for each of eight tiles, and a byte has a bit for each direction.
            bit = count_trailing_zeros(flag_words[REQUESTED_NEIGHBOURS_ROW, word_index])
            tile_index = word_index * 8 + bit // 8
            direction = bit % 8
            neighbour_index = get_or_create_neighbour(context, tiles, hash_table, tile_index, direction)
            if neighbour_index == NULL_TILE:
                return False
            flags[ACTIVE_ROW, neighbour_index] = 1
            flag_words[REQUESTED_NEIGHBOURS_ROW, word_index] ^= 1 << bit
    return True


@jit
def fill_queue(context: Array, flags: Array, flag_words: Array, queue: Array, include_inactive: bool) -> None:
    """Write the indices of the active tiles to `queue`, and clear their flags."""
    if include_inactive:
        for index in range(context.tile_count):
            flags[ACTIVE_ROW, index] = 1
    flags[ACTIVE_ROW, NULL_TILE] = 0
    queue_length = 0
    for word_index in range((context.tile_count + 7) // 8):
        word = flag_words[ACTIVE_ROW, word_index]
        if word:
            flag_words[ACTIVE_ROW, word_index] = 0
            # Branchless append: the next index overwrites an inactive tile's.
            for byte_index in range(8):
                queue[TILE_INDEX_ROW, np.uint32(queue_length)] = word_index * 8 + byte_index
                queue_length += (word >> (8 * byte_index)) & 1
    context.queue_length = queue_length

    # The last call of the kernel may have spare lanes, which repeat the last tile.
    for queue_index in range(queue_length, queue_length + MAX_TILES_PER_CALL if queue_length else 0):
        queue[TILE_INDEX_ROW, queue_index] = queue[TILE_INDEX_ROW, queue_length - 1]


@jit
def run_coordinator(
    contexts: Array,
    tiles: Array,
    hash_table: Array,
    cells: Array,
    flags: Array,
    flag_words: Array,
    queue: Array,
    counters: Array,
) -> int:
    """Run passes until no generations remain, the work limit is reached, or `tiles` is full. Return a STATUS_*."""
    context = contexts[0]
    chunk_count = len(counters) - FIRST_CHUNK_CLAIM
    work = 0
    status = STATUS_PAUSED
    while context.remaining_generations and work < _MAX_WORK_PER_CALL:
        if not create_requested_tiles(context, tiles, hash_table, flags, flag_words):
            status = STATUS_OUT_OF_TILES
            break

        # Select the tiles. A tile that is stable under one pass length may not be under another, so a new length
        # starts with a scan: a pass of 0 generations over all tiles, which activates those that have cells in their
        # window.
        pass_length = min(context.remaining_generations, context.max_pass_length)
        is_scan = pass_length != context.stable_pass_length
        fill_queue(context, flags, flag_words, queue, is_scan)
        if context.queue_length == 0 and not is_scan:
            # Every tile is stable, so skip all remaining passes of this length.
            leftover_generations = context.remaining_generations % pass_length
            context.parity ^= (context.remaining_generations - leftover_generations) & 1
            context.remaining_generations = leftover_generations
            continue

        # Run the pass, in parallel if it is large enough.
        context.pass_length = 0 if is_scan else pass_length
        is_large = context.queue_length >= MIN_PARALLEL_TILES
        if context.thread_count > 1 and is_large:
            pass_number = atomic_add(get_counter_address(counters, PUBLISHED_PASSES), 1) + 1
            run_unclaimed_chunks(context, tiles, cells, flags, queue, counters, pass_number, 0)
            while atomic_load(get_counter_address(counters, FINISHED_CHUNKS)) < pass_number * chunk_count:
                pass
        else:
            run_tiles(context, tiles, cells, flags, queue, 0, context.queue_length)

        # Swap the buffers. If the next pass starts in the other phase, no tile is known to be stable under it.
        context.current_buffer ^= 1
        context.parity ^= context.pass_length & 1
        context.remaining_generations -= context.pass_length
        context.stable_pass_length = 0 if context.has_two_phases and context.pass_length & 1 else pass_length

        work += 1 + context.queue_length + context.tile_count // _SCANNED_TILES_PER_WORK_UNIT
        if context.thread_count == 1 and chunk_count > CHUNKS_PER_THREAD and is_large:
            break  # Return, so that the caller starts the worker threads.
    atomic_add(get_counter_address(counters, STOP_REQUESTED), 1)
    return status
