"""Linear algebra over GF(2), with each vector stored in the bits of a Python integer."""

from collections.abc import Iterable


def solve_linear_map(pairs: Iterable[tuple[int, int]], bit_count: int) -> list[int] | None:
    """Find a linear map from examples, by Gaussian elimination.

    Args:
        pairs: Each vector with its required image.
        bit_count: The dimension of the vectors.

    Returns:
        The image of each unit vector, from bit 0 upward, or None if `pairs` is inconsistent. If the map is
        underdetermined, the free variables are the lowest possible bits, and they map to 0.
    """
    # Reduce to echelon form, in which the pivot of each basis vector is its highest set bit.
    basis: dict[int, tuple[int, int]] = {}
    for vector, image in pairs:
        vector, image = _reduce_vector(vector, image, basis)
        if vector:
            basis[vector.bit_length() - 1] = (vector, image)
        elif image:
            return None

    # Back-substitute, from the lowest bit upward.
    unit_images: list[int] = []
    for bit in range(bit_count):
        vector, image = basis.get(bit, (0, 0))
        for lower_bit, lower_image in enumerate(unit_images):
            if (vector >> lower_bit) & 1:
                image ^= lower_image
        unit_images.append(image)
    return unit_images


def find_combination(vectors: Iterable[int], target: int) -> int | None:
    """Return a mask of the indices of `vectors` whose xor is `target`, or None if there is no such subset."""
    basis: dict[int, tuple[int, int]] = {}
    for index, vector in enumerate(vectors):
        vector, mask = _reduce_vector(vector, 1 << index, basis)
        if vector:
            basis[vector.bit_length() - 1] = (vector, mask)
    remainder, mask = _reduce_vector(target, 0, basis)
    return None if remainder else mask


def _reduce_vector(vector: int, image: int, basis: dict[int, tuple[int, int]]) -> tuple[int, int]:
    """Cancel the highest bit of `vector` for as long as it is a pivot of `basis`, and update `image` alike."""
    while (pivot := vector.bit_length() - 1) in basis:
        basis_vector, basis_image = basis[pivot]
        vector ^= basis_vector
        image ^= basis_image
    return vector, image
