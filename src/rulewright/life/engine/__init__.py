"""The tile engine: a rule's table becomes a Boolean circuit, and the circuit a vector kernel over sparse tiles.

The plane is a hash table of tiles. A pass loads a tile with its halo and runs several generations: on AVX-512 in
registers with three-input gates, and otherwise for eight tiles at once. Tiles that a pass left unchanged are skipped,
and threads claim the rest in chunks.
"""

from rulewright.life.engine._tile_engine import TileEngine
lazy from rulewright.life.engine._generation_ir import emit_generation, emit_generation_loop
lazy from rulewright.life.engine._synthesis import synthesise_circuit
lazy from rulewright.life.engine._vector_ir import shuffle_lanes

__all__ = ["TileEngine", "emit_generation", "emit_generation_loop", "shuffle_lanes", "synthesise_circuit"]
