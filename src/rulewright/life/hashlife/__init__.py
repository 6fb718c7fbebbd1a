"""HashLife (Gosper, 1984): a quadtree of unique nodes, each of which caches its own future.

The result of a node that is 2^n cells wide is its central half, 2^(n−2) generations later. It is assembled from the
results of 13 nodes of half the width. The recursion ends at four leaves, where a kernel that is generated for the rule
runs the generations directly. It runs on one thread.
"""

from rulewright.life.hashlife._engine import HashLifeEngine
from rulewright.life.hashlife._precompile import precompile_hashlife

__all__ = ["HashLifeEngine", "precompile_hashlife"]
