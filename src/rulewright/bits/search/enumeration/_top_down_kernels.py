"""The top-down search: invert operations starting from the outputs, and look up the remaining operand in the bank.

A path is a chain of operations from the root of a formula down to one unknown subterm. Each operation on the path has
a known operand from the bank, called its sibling. Inverting the operations gives the target at depth d: the unknown
subterm must equal `targets[d]` in the bits that are set in `known_masks[d]`. These conditions are necessary but not
sufficient, so every candidate is verified by evaluating the path forward.

`_layout` describes the columns of the arrays.
"""

from typing import Any, NamedTuple

from rulewright.bits.search.enumeration import _layout as layout
from rulewright.bits.search.enumeration._hash_kernels import (
    compute_affine_key,
    compute_xor_key,
    find_slot,
    find_term,
    get_key_lane_count,
    get_slot_term,
    hash_row,
    invert_odd,
)
from rulewright.native.jit import atomic_load, call_address, count_ones, count_trailing_zeros, jit, unsigned_remainder

# A scan may exceed the cost limit by this many bits: it tests about 2^12 terms in the time of the moves that one more
# bit of the limit would add.
_SCAN_COST_BONUS = 12
_LOOKUP_WORK_UNITS = 6
_VERIFICATION_WORK_UNITS = 4


class _SearchState(NamedTuple):
    """The arguments of `search_top_down` that its helpers share."""

    values: Any
    productions: Any
    fixed_operand_values: Any
    moves: Any
    path: Any
    targets: Any
    known_masks: Any
    candidate_values: Any
    matches: Any
    width_mask: int


@jit
def search_top_down(
    values: Any,
    nodes: Any,
    cost_offsets: Any,
    max_complete_cost: int,
    value_table: Any,
    hash_multipliers: Any,
    productions: Any,
    fixed_operand_values: Any,
    scan_values: Any,
    affine_table: Any,
    xor_table: Any,
    moves: Any,
    targets: Any,
    target_words: Any,
    known_masks: Any,
    candidate_values: Any,
    scan_buffers: Any,
    path: Any,
    matches: Any,
    width: int,
    cost_limit: int,
    work_left: int,
    cancel_flag_address: int,
) -> int:
    """Visit every path that costs at most `cost_limit`, depth first, and return the remaining work budget.

    The arguments up to `fixed_operand_values` are attributes of `TermBank`, and `index_bank` fills the next three.

    Args:
        moves: (moves, MOVE_COLUMN_COUNT), sorted by cost.
        targets: (depths, lanes). Row 0 holds the outputs, and the other rows are scratch space.
        target_words: `targets`, viewed as 64-bit words.
        known_masks: (depths, lanes). Row 0 is all ones, and the other rows are scratch space.
        candidate_values: Scratch space, (lanes,).
        scan_buffers: Scratch space, (2 × depths - 1, SCAN_CHUNK_SIZE).
        path: Scratch space, (depths, PATH_COLUMN_COUNT). It is the stack of the depth-first search.
        matches: Output, one row per match. The last row is reserved: `matches[-1, 0]` is the number of matches.
    """
    lane_count = values.shape[1]
    stride = values.strides[0]
    total_bit_count = lane_count * width
    width_mask = -1 if width == 64 else (1 << width) - 1
    allows_any_constant = len(xor_table) > 1
    state = _SearchState(
        values,
        productions,
        fixed_operand_values,
        moves,
        path,
        targets,
        known_masks,
        candidate_values,
        matches,
        width_mask,
    )

    depth = 0
    known_bit_count = total_bit_count
    is_first_visit = True
    path[0, layout.PATH_COST] = 0
    path[0, layout.PATH_TARGET_DEPTH] = 0
    path[0, layout.PATH_IS_EXHAUSTED] = 0
    while work_left > 0 and matches[-1, 0] < len(matches) - 1 and not atomic_load(cancel_flag_address):
        has_target = path[depth, layout.PATH_TARGET_DEPTH] == depth
        remaining_cost = cost_limit - path[depth, layout.PATH_COST]

        if is_first_visit:
            is_first_visit = False

            # Look the target up in the hash tables, exactly and then up to constants.
            was_looked_up = False
            if has_target:
                work_left -= _LOOKUP_WORK_UNITS
                if known_bit_count == total_bit_count:
                    was_looked_up = True
                    term = find_term(value_table, hash_row(target_words, depth, hash_multipliers))
                    if term >= 0:
                        _verify_candidate(state, depth, term, 0, 1, 0)
                if allows_any_constant:
                    was_looked_up |= _match_with_constants(state, affine_table, xor_table, depth, width)

            # If too few bits are known for a lookup, scan the affordable terms instead.
            scan_cost_limit = remaining_cost + _SCAN_COST_BONUS
            if not was_looked_up and not path[depth, layout.PATH_IS_EXHAUSTED]:
                work_left -= _scan_bank(state, scan_values, scan_buffers, cost_offsets, depth, scan_cost_limit)
            path[depth, layout.PATH_IS_EXHAUSTED] |= scan_cost_limit <= max_complete_cost

            # Start at the first move, or past the last move if going deeper cannot find anything new.
            is_dead_end = depth == len(path) - 1 or (not has_target and path[depth, layout.PATH_IS_EXHAUSTED])
            path[depth, layout.PATH_MOVE] = len(moves) if is_dead_end else 0
            path[depth, layout.PATH_SIBLING] = -1

        # Backtrack when no affordable move is left.
        move = path[depth, layout.PATH_MOVE]
        production = moves[min(move, len(moves) - 1), layout.MOVE_PRODUCTION]
        production_cost = productions[production, layout.PRODUCTION_COST]
        if move == len(moves) or production_cost > remaining_cost:
            if depth == 0:
                break
            depth -= 1
            continue

        # Advance to the next sibling, or to the next move if this one is finished or redundant.
        sibling = path[depth, layout.PATH_SIBLING] + 1
        is_binary = productions[production, layout.PRODUCTION_ARITY] == 2
        inverse_routine = moves[move, layout.MOVE_INVERSE_ROUTINE]
        sibling_count = _count_affordable_terms(cost_offsets, remaining_cost - production_cost) if is_binary else 1
        if (
            sibling >= sibling_count
            or _merges_with_parent(state, depth, production)
            or (not inverse_routine and path[depth, layout.PATH_IS_EXHAUSTED])
        ):
            path[depth, layout.PATH_MOVE] = move + 1
            path[depth, layout.PATH_SIBLING] = -1
            continue
        path[depth, layout.PATH_SIBLING] = sibling
        work_left -= 1

        # Invert the operation to get the next target. Prune if no operand can give this target, or if the operation
        # is the identity here.
        known_bit_count = 0
        if inverse_routine and has_target:
            target_address = targets.ctypes.data + depth * stride
            mask_address = known_masks.ctypes.data + depth * stride
            known_bit_count = call_address(
                inverse_routine,
                target_address,
                mask_address,
                _get_known_operand_address(state, production, sibling),
                target_address + stride,
                mask_address + stride,
                lane_count,
            )
            if known_bit_count < 0 or _is_target_unchanged(targets, known_masks, depth):
                continue
            if moves[move, layout.MOVE_IS_MODULUS] and allows_any_constant:
                _verify_candidate(state, depth + 1, 0, 0, 0, _solve_modulus(state, sibling, depth))

        # Descend. A target with under an eighth of its bits known is too weak to use, so the previous one is kept.
        sibling_cost = nodes[sibling, layout.NODE_COST] if is_binary else 0
        target_depth = depth + 1 if known_bit_count >= total_bit_count // 8 else path[depth, layout.PATH_TARGET_DEPTH]
        path[depth + 1, layout.PATH_COST] = path[depth, layout.PATH_COST] + production_cost + sibling_cost
        path[depth + 1, layout.PATH_IS_EXHAUSTED] = path[depth, layout.PATH_IS_EXHAUSTED]
        path[depth + 1, layout.PATH_TARGET_DEPTH] = target_depth
        depth += 1
        is_first_visit = True
    return work_left


@jit
def _count_affordable_terms(cost_offsets: Any, max_cost: int) -> int:
    term_count: int = cost_offsets[min(max(0, max_cost + 1), len(cost_offsets) - 1)]
    return term_count


@jit
def _get_path_production(state: _SearchState, depth: int) -> int:
    production: int = state.moves[state.path[depth, layout.PATH_MOVE], layout.MOVE_PRODUCTION]
    return production


@jit
def _is_unknown_on_right(state: _SearchState, depth: int) -> bool:
    return bool(state.moves[state.path[depth, layout.PATH_MOVE], layout.MOVE_OPERAND_INDEX])


@jit
def _get_known_operand_address(state: _SearchState, production: int, sibling: int) -> int:
    """Return the address of the sibling's values, or of the fixed operand's if `production` is unary."""
    stride = state.values.strides[0]
    if state.productions[production, layout.PRODUCTION_ARITY] == 2:
        address: int = state.values.ctypes.data + sibling * stride
    else:
        address = state.fixed_operand_values.ctypes.data + production * stride
    return address


@jit
def _merges_with_parent(state: _SearchState, depth: int, production: int) -> bool:
    group = state.productions[production, layout.PRODUCTION_MERGE_GROUP]
    if depth == 0 or group == 0:
        return False
    return bool(group == state.productions[_get_path_production(state, depth - 1), layout.PRODUCTION_MERGE_GROUP])


@jit
def _is_target_unchanged(targets: Any, known_masks: Any, depth: int) -> bool:
    changed_bits = 0
    for lane in range(targets.shape[1]):
        target_changes = targets[depth, lane] ^ targets[depth + 1, lane]
        mask_changes = known_masks[depth, lane] ^ known_masks[depth + 1, lane]
        changed_bits |= target_changes | mask_changes
    return changed_bits == 0


@jit
def _solve_modulus(state: _SearchState, dividend_term: int, depth: int) -> int:
    """Return the GCD of dividend - target over the fully known lanes, which any valid modulus must divide."""
    width_mask = state.width_mask
    divisor = 0
    for lane in range(state.targets.shape[1]):
        if state.known_masks[depth, lane] & width_mask != width_mask:
            continue
        remainder = (state.values[dividend_term, lane] - state.targets[depth, lane]) & width_mask
        while remainder and divisor != 1:
            next_remainder = unsigned_remainder(divisor, remainder)
            divisor = remainder
            remainder = next_remainder
    return divisor


@jit
def _match_with_constants(state: _SearchState, affine_table: Any, xor_table: Any, depth: int, width: int) -> bool:
    """Try `constant`, `term ^ constant` and `term * scale + offset` as the unknown subterm.

    Returns whether enough low bits were known for the affine lookup.
    """
    targets = state.targets
    known_masks = state.known_masks

    # A constant matches if no bit must be 1 in one lane and 0 in another.
    required_ones = 0
    required_zeros = 0
    for lane in range(targets.shape[1]):
        required_ones |= targets[depth, lane]
        required_zeros |= known_masks[depth, lane] & ~targets[depth, lane]
    if required_ones & required_zeros == 0:
        _verify_candidate(state, depth, 0, 0, 0, required_ones)

    # Count the low bits that are known in every lane of the keys.
    common_mask = -1
    for lane in range(get_key_lane_count(width)):
        common_mask &= known_masks[depth, lane]
    low_bit_count = min(width, count_trailing_zeros(~common_mask))

    # The xor key needs every bit.
    if low_bit_count == width:
        term = find_term(xor_table, compute_xor_key(targets, depth, width))
        if term >= 0:
            _verify_candidate(state, depth, term, state.values[term, 0] ^ targets[depth, 0], 1, 0)

    # The affine key needs about half of them, and may have several terms.
    key = compute_affine_key(targets, depth, low_bit_count, width)
    slot = find_slot(affine_table, key, key)
    while key and affine_table[slot]:
        _match_affine_term(state, depth, get_slot_term(affine_table, slot), width)
        slot = find_slot(affine_table, key, slot + 1)
    return key != 0


@jit
def _match_affine_term(state: _SearchState, depth: int, term: int, width: int) -> None:
    """Solve `term * scale + offset == target` from two lanes, and verify the result."""
    values = state.values
    targets = state.targets
    known_masks = state.known_masks

    # The origin is the lane with the most known low bits.
    origin_lane = 0
    for lane in range(targets.shape[1]):
        if count_trailing_zeros(~known_masks[depth, lane]) > count_trailing_zeros(~known_masks[depth, origin_lane]):
            origin_lane = lane

    # The pivot is the lane that determines the most bits of the scale. Each trailing zero of the term's difference
    # from the origin loses one bit.
    pivot_lane = 0
    scale_bit_count = 0
    for lane in range(targets.shape[1]):
        bit_count = min(width, count_trailing_zeros(~known_masks[depth, lane]))
        bit_count -= count_trailing_zeros(values[term, lane] - values[term, origin_lane])
        if bit_count > scale_bit_count:
            pivot_lane = lane
            scale_bit_count = bit_count
    if scale_bit_count == 0:
        return

    # Divide the differences, and fill the undetermined bits by sign extension, which gives the smallest magnitude.
    term_difference = values[term, pivot_lane] - values[term, origin_lane]
    target_difference = targets[depth, pivot_lane] - targets[depth, origin_lane]
    zero_count = count_trailing_zeros(term_difference)
    scale = (target_difference >> zero_count) * invert_odd(term_difference >> zero_count)
    scale = (scale << (64 - scale_bit_count)) >> (64 - scale_bit_count)
    offset = targets[depth, origin_lane] - scale * values[term, origin_lane]
    _verify_candidate(state, depth, term, 0, scale, offset)


@jit
def _scan_bank(
    state: _SearchState, scan_values: Any, scan_buffers: Any, cost_offsets: Any, depth: int, max_cost: int
) -> int:
    """Try each term up to `max_cost` as the unknown subterm, filtering on one lane. Return the work units used.

    Terms are evaluated forward through the operations between `depth` and the nearest usable target.
    """
    productions = state.productions
    known_masks = state.known_masks
    target_depth = state.path[depth, layout.PATH_TARGET_DEPTH]

    # Scan fewer terms if those operations are slow.
    log_latency = 0
    for level in range(target_depth, depth):
        production = _get_path_production(state, level)
        log_latency = max(log_latency, productions[production, layout.PRODUCTION_LOG_LATENCY] + 1)
    term_count = _count_affordable_terms(cost_offsets, max_cost - log_latency)

    # Filter on the lane with the most known bits.
    lane = 0
    for other_lane in range(1, len(scan_values)):
        if count_ones(known_masks[target_depth, other_lane]) > count_ones(known_masks[target_depth, lane]):
            lane = other_lane
    target = state.targets[target_depth, lane]
    known_mask = known_masks[target_depth, lane]

    # Broadcast each level's known operand to buffer 2 × level + 1, and its fixed operand to the next buffer.
    # Routines read whole vectors of 16 values.
    for level in range(target_depth, depth):
        production = _get_path_production(state, level)
        fixed_value = state.fixed_operand_values[production, lane]
        is_binary = productions[production, layout.PRODUCTION_ARITY] == 2
        known_value = state.values[state.path[level, layout.PATH_SIBLING], lane] if is_binary else fixed_value
        for index in range(min(layout.SCAN_CHUNK_SIZE, term_count + 15)):
            scan_buffers[2 * level + 1, index] = known_value
            scan_buffers[2 * level + 2, index] = fixed_value

    verified_count = 0
    result_address = scan_buffers.ctypes.data
    buffer_stride = scan_buffers.strides[0]
    for chunk_start in range(0, term_count, layout.SCAN_CHUNK_SIZE):
        chunk_size = min(layout.SCAN_CHUNK_SIZE, term_count - chunk_start)

        # Evaluate the chunk up to the target's depth, into buffer 0.
        source_address = scan_values.ctypes.data + lane * scan_values.strides[0] + chunk_start * scan_values.itemsize
        for level in range(depth - 1, target_depth - 1, -1):
            routine = productions[_get_path_production(state, level), layout.PRODUCTION_ROUTINE]
            known_address = result_address + (2 * level + 1) * buffer_stride
            fixed_address = known_address + buffer_stride
            if _is_unknown_on_right(state, level):
                call_address(routine, known_address, source_address, fixed_address, result_address, chunk_size)
            else:
                call_address(routine, source_address, known_address, fixed_address, result_address, chunk_size)
            source_address = result_address
        if target_depth == depth:
            results = scan_values[lane, chunk_start : chunk_start + chunk_size]
        else:
            results = scan_buffers[0, :chunk_size]

        # A branch-free loop, which the compiler vectorizes, rejects most chunks.
        has_match = False
        for index in range(chunk_size):
            has_match |= (results[index] & known_mask) == target
        if not has_match:
            continue
        for index in range(chunk_size):
            if (results[index] & known_mask) == target:
                verified_count += 1
                _verify_candidate(state, depth, chunk_start + index, 0, 1, 0)
    return ((term_count << log_latency) >> 6) + _VERIFICATION_WORK_UNITS * verified_count


@jit
def _verify_candidate(state: _SearchState, depth: int, term: int, xor_mask: int, scale: int, offset: int) -> None:
    """Record a match if the path gives the outputs with `(term ^ xor_mask) * scale + offset` at `depth`."""
    path = state.path
    matches = state.matches
    candidate_values = state.candidate_values
    lane_count = len(candidate_values)

    # Evaluate the candidate, and then each operation of the path in place, from the bottom up.
    for lane in range(lane_count):
        candidate_values[lane] = ((state.values[term, lane] ^ xor_mask) * scale + offset) & state.width_mask
    candidate_address = candidate_values.ctypes.data
    for level in range(depth - 1, -1, -1):
        production = _get_path_production(state, level)
        routine = state.productions[production, layout.PRODUCTION_ROUTINE]
        known_address = _get_known_operand_address(state, production, path[level, layout.PATH_SIBLING])
        fixed_address = state.fixed_operand_values.ctypes.data + production * state.values.strides[0]
        if _is_unknown_on_right(state, level):
            call_address(routine, known_address, candidate_address, fixed_address, candidate_address, lane_count)
        else:
            call_address(routine, candidate_address, known_address, fixed_address, candidate_address, lane_count)

    # Compare with the outputs.
    error_bits = 0
    for lane in range(lane_count):
        error_bits |= candidate_values[lane] ^ state.targets[0, lane]
    match_index = matches[-1, 0]
    if error_bits != 0 or match_index >= len(matches) - 1:
        return

    # Append the match.
    matches[-1, 0] += 1
    matches[match_index, layout.MATCH_DEPTH] = depth
    matches[match_index, layout.MATCH_TERM] = term
    matches[match_index, layout.MATCH_XOR_MASK] = xor_mask
    matches[match_index, layout.MATCH_SCALE] = scale
    matches[match_index, layout.MATCH_OFFSET] = offset
    for level in range(depth):
        matches[match_index, layout.MATCH_PATH + 2 * level] = path[level, layout.PATH_MOVE]
        matches[match_index, layout.MATCH_PATH + 2 * level + 1] = path[level, layout.PATH_SIBLING]
