"""The engine for Larger than Life, whose cost per cell doesn't grow with the area of the neighbourhood.

The neighbour counts are the convolution of the live cells with the neighbourhood's mask. Taking the mask's differences
along two directions leaves only its corners: 4 *taps* for a square, and 8 for a diamond. The engine adds up the cells
under the taps, and undoes the differences with two running sums. Each row is computed only near the nonzero cells.
"""

from rulewright.life.larger._engine import LargerThanLifeEngine

__all__ = ["LargerThanLifeEngine"]
