"""Column indices and sizes of the int64 and int32 arrays that the enumeration kernels share with their callers."""

# `productions`: one row per production of the grammar.
PRODUCTION_ROUTINE = 0  # the address of the compiled operation
PRODUCTION_COST = 1
PRODUCTION_ARITY = 2
PRODUCTION_IS_COMMUTATIVE = 3
PRODUCTION_LOG_LATENCY = 4  # log2 of its running time, relative to an addition
PRODUCTION_MERGE_GROUP = 5  # Two nested productions of the same nonzero group are equivalent to one.
PRODUCTION_COLUMN_COUNT = 6

# `nodes`: one row per term of the bank.
NODE_PRODUCTION = 0  # for a leaf, its negative index in the grammar's leaves
NODE_LEFT = 1  # the operands, as term indices
NODE_RIGHT = 2
NODE_COST = 3
NODE_COLUMN_COUNT = 4

# `moves`: one row per way to descend into an operand of a production.
MOVE_PRODUCTION = 0
MOVE_OPERAND_INDEX = 1  # the unknown operand: 0 for the left, 1 for the right
MOVE_INVERSE_ROUTINE = 2  # an address, or 0 if the operation has no inverse
MOVE_IS_MODULUS = 3  # whether the unknown operand is the divisor of a remainder
MOVE_COLUMN_COUNT = 4

# `path`: one row per depth of the top-down search.
PATH_MOVE = 0  # the move to the next depth
PATH_SIBLING = 1  # the term index of that move's known operand
PATH_COST = 2  # the total cost of the moves and siblings above this depth
PATH_TARGET_DEPTH = 3  # the deepest level, down to this one, whose target has enough known bits
PATH_IS_EXHAUSTED = 4  # whether a scan has covered every term that is affordable at this depth
PATH_COLUMN_COUNT = 5

# `matches`: one row per match, which is a path that ends in (term ^ xor_mask) × scale + offset.
MATCH_DEPTH = 0
MATCH_TERM = 1
MATCH_XOR_MASK = 2
MATCH_SCALE = 3
MATCH_OFFSET = 4
MATCH_PATH = 5  # From here on, the columns alternate between the move and the sibling of each depth.

SCAN_LANE_COUNT = 4  # lanes of the bank that are also stored transposed, for linear scans
SCAN_CHUNK_SIZE = 512  # terms that a scan evaluates at a time
