"""Emits the LLVM IR that loads the rows of a tile with its halo, and stores them back."""

from collections.abc import Sequence
from itertools import batched
from typing import final

from llvmlite import ir

from rulewright.life.engine._layout import DIRECTION_COUNT, EAST, NORTH_EAST, SOUTH_WEST, TILE_DTYPE, WEST, Geometry
from rulewright.life.engine._vector_ir import (
    INT32,
    INT64,
    LANE_COUNT,
    Builder,
    Value,
    shift_left,
    shift_right,
    shuffle_lanes,
)


@final
class TileAccess:
    """Emits accesses to one tile's record, and to the cells of the tile and its neighbours.

    A window has eight *chunks* of as many rows as the halo is wide. A vector has eight consecutive rows.
    """

    def __init__(
        self,
        builder: Builder,
        tiles_address: Value,
        index: Value,
        plane_count: int,
        is_bounded: bool,
        geometry: Geometry,
    ) -> None:
        self.builder = builder
        self.index = index
        self.address = builder.add(tiles_address, builder.mul(index, INT64(TILE_DTYPE.itemsize)))
        self.plane_count = plane_count
        self.is_bounded = is_bounded
        self.geometry = geometry
        self.word_type = ir.IntType(geometry.window_side)
        self.word_bytes = geometry.window_side // 8
        self.vector_type = ir.VectorType(self.word_type, LANE_COUNT)
        self.chunk_type = ir.VectorType(self.word_type, geometry.halo_width)

        # On the unbounded plane all tiles have the full size, which LLVM can then fold as a constant.
        def load_size(name: str) -> Value:
            return self.load_field(name) if is_bounded else INT64(geometry.tile_side)

        self.width = load_size("width")
        self.height = load_size("height")
        self.west_width = load_size("west_width")
        self.north_height = load_size("north_height")

    def load_field(self, name: str, element_index: int = 0) -> Value:
        """Load a 32-bit field of the tile's record, extended to 64 bits."""
        builder = self.builder
        byte_offset = TILE_DTYPE.fields[name][1] + 4 * element_index  # type: ignore[index]
        pointer = builder.inttoptr(builder.add(self.address, INT64(byte_offset)), INT32.as_pointer())
        value = builder.load(pointer)
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return builder.sext(value, INT64)

    def load_window(self, buffer_address: Value, plane: int) -> list[Value]:
        """Load one bit plane of the tile and its halo."""
        builder = self.builder
        halo_width = self.geometry.halo_width
        neighbours = [self.load_field("neighbours", direction) for direction in range(DIRECTION_COUNT)]
        middle_tiles = [neighbours[WEST], self.index, neighbours[EAST]]

        # Each chunk comes from the same rows of three horizontally adjacent tiles.
        sources = [
            (neighbours[: NORTH_EAST + 1], builder.sub(self.north_height, INT64(halo_width))),
            *((middle_tiles, INT64(row)) for row in range(0, self.geometry.tile_side, halo_width)),
            (neighbours[SOUTH_WEST:], INT64(0)),
        ]

        def load_column(column: int) -> list[Value]:
            pointers = [self._get_chunk_pointer(buffer_address, tiles[column], plane, row) for tiles, row in sources]
            return self._join_chunks([builder.load(pointer, align=self.word_bytes) for pointer in pointers])

        vectors = list(map(self._combine_columns, load_column(0), load_column(1), load_column(2), strict=True))
        return self._move_southern_halo(vectors) if self.is_bounded else vectors

    def store_rows(self, buffer_address: Value, plane: int, vectors: Sequence[Value]) -> None:
        """Store one bit plane of the tile, without its halo."""
        for index, vector in enumerate(vectors):
            pointer = self._get_chunk_pointer(buffer_address, self.index, plane, INT64(index * LANE_COUNT))
            self.builder.store(vector, self.builder.bitcast(pointer, self.vector_type.as_pointer()))

    def _combine_columns(self, west: Value, middle: Value, east: Value) -> Value:
        builder = self.builder
        halo_width = self.geometry.halo_width
        west_halo = shift_right(builder, shift_left(builder, west, halo_width), self.west_width)
        east_halo = shift_left(builder, east, builder.add(self.width, INT64(halo_width)))
        return builder.or_(builder.or_(west_halo, shift_left(builder, middle, halo_width)), east_halo)

    def _move_southern_halo(self, vectors: list[Value]) -> list[Value]:
        """Copy the last chunk to the rows just below the tile, which may be shorter than a full one."""
        builder = self.builder
        halo_width = self.geometry.halo_width
        buffer = builder.alloca(self.word_type, self.geometry.window_side)
        buffer.align = 64

        def get_pointer(row: Value) -> Value:
            return builder.bitcast(builder.gep(buffer, [row]), self.chunk_type.as_pointer())

        chunks = self._split_vectors(vectors)
        pointers = [get_pointer(INT64(index * halo_width)) for index in range(LANE_COUNT)]
        for chunk, pointer in zip(chunks, pointers, strict=True):
            builder.store(chunk, pointer)
        builder.store(chunks[-1], get_pointer(builder.add(self.height, INT64(halo_width))), align=self.word_bytes)
        return self._join_chunks([builder.load(pointer) for pointer in pointers])

    def _join_chunks(self, chunks: Sequence[Value]) -> list[Value]:
        if self.geometry.halo_width == LANE_COUNT:
            return list(chunks)
        return [shuffle_lanes(self.builder, *pair, list(range(LANE_COUNT))) for pair in batched(chunks, 2, strict=True)]

    def _split_vectors(self, vectors: Sequence[Value]) -> list[Value]:
        chunk_lanes = list(batched(range(LANE_COUNT), self.geometry.halo_width, strict=True))
        return [shuffle_lanes(self.builder, vector, vector, list(lanes)) for vector in vectors for lanes in chunk_lanes]

    def _get_chunk_pointer(self, buffer_address: Value, tile_index: Value, plane: int, first_row: Value) -> Value:
        """Return a pointer to a chunk of rows in a cell buffer of shape (tiles, bit planes, tile side)."""
        builder = self.builder
        tile_side = self.geometry.tile_side
        tile_offset = builder.mul(tile_index, INT64(self.plane_count * tile_side))
        word_offset = builder.add(builder.add(tile_offset, INT64(plane * tile_side)), first_row)
        address = builder.add(buffer_address, builder.mul(word_offset, INT64(self.word_bytes)))
        return builder.inttoptr(address, self.chunk_type.as_pointer())
