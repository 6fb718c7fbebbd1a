"""Integer lattices, through FLINT. A lattice is given by the rows of a matrix of Python integers."""

from collections.abc import Sequence

lazy import flint

type Matrix = list[list[int]]


def reduce_basis(rows: Matrix) -> Matrix:
    """Return an LLL-reduced basis of the lattice, whose first rows are short. Dependent rows become zero."""
    return _to_lists(flint.fmpz_mat(rows).lll())


def compute_hermite_form(rows: Matrix) -> Matrix:
    """Return the upper triangular basis of the lattice that `rows` generate, without zero rows."""
    # On many dependent and structured rows, the entries of FLINT's elimination can grow exponentially.
    basis = [row for row in reduce_basis(rows) if any(row)]
    return _to_lists(flint.fmpz_mat(basis).hnf())


def compute_determinant(rows: Matrix) -> int:
    return int(flint.fmpz_mat(rows).det())


def compute_resultant(left: Sequence[int], right: Sequence[int]) -> int:
    """Return the resultant of two polynomials, whose constant terms are first."""
    return int(flint.fmpz_poly(list(left)).resultant(flint.fmpz_poly(list(right))))


def make_identity(size: int, scale: int = 1) -> Matrix:
    """Return the identity matrix multiplied by `scale`."""
    return [[scale * (row == column) for column in range(size)] for row in range(size)]


def concatenate_columns(left: Matrix, right: Matrix) -> Matrix:
    return [left_row + right_row for left_row, right_row in zip(left, right, strict=True)]


def find_closest_vector(basis: Matrix, target: Sequence[int], max_distance: int) -> list[int] | None:
    """Return a lattice vector near `target` by Kannan's embedding, or None if the reduction isolates none.

    `max_distance` is an estimate of the distance in each coordinate, and must be positive.
    """
    embedding = [*([*row, 0] for row in basis), [*target, max_distance]]
    for *errors, weight in reduce_basis(embedding):
        if abs(weight) == max_distance:
            sign = weight // max_distance
            return [value - sign * error for value, error in zip(target, errors, strict=True)]
    return None


def find_small_combinations(vectors: Matrix, modulus: int) -> Matrix:
    """Return coefficients whose combination of `vectors` is small but nonzero modulo `modulus`, the smallest first."""
    size = len(vectors[0])
    # The weight makes the last columns, which only track the coefficients, negligible.
    rows = concatenate_columns([[modulus * value for value in row] for row in vectors], make_identity(len(vectors)))
    rows += [row + [0] * len(vectors) for row in make_identity(size, modulus**2)]
    return [[wrap_signed(value, modulus) for value in row[size:]] for row in reduce_basis(rows) if any(row[:size])]


def solve_modular_equations(vectors: Matrix, target: Sequence[int], modulus: int) -> list[int] | None:
    """Return coefficients that combine `vectors` to `target`, or None. A `modulus` of 0 asks for exact equality."""
    size = len(target)
    unknown_count = len(vectors)
    rows = concatenate_columns([[-value for value in target], *vectors], make_identity(unknown_count + 1))
    rows += [row + [0] * (unknown_count + 1) for row in make_identity(size, modulus)]
    # A solution is a lattice vector that starts with `size` zeros, and then has 1 for the coefficient of `target`.
    for row in compute_hermite_form(rows):
        if row[: size + 1] == [0] * size + [1]:
            return row[size + 1 :]
    return None


def wrap_signed(value: int, modulus: int) -> int:
    """Reduce `value` to the range [-modulus / 2, modulus / 2)."""
    return (value + modulus // 2) % modulus - modulus // 2


def _to_lists(matrix: flint.fmpz_mat) -> Matrix:
    return [list(map(int, row)) for row in matrix.tolist()]
