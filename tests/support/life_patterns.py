"""Patterns that several Life test modules use."""

import numpy as np

GOSPER_GUN_RLE = "24bo$22bobo$12b2o6b2o12b2o$11bo3bo4b2o12b2o$2o8bo5bo3b2o$2o8bo3bob2o4bobo$10bo5bo7bo$11bo3bo$12b2o!"
GLIDER_RLE = "bo$2bo$3o!"
GLIDER_CELLS = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]


def make_blinker_frames():
    """Return four generations of a blinker, which determine 6 of the 18 cases of an outer totalistic rule."""
    horizontal = np.pad(np.ones((1, 3), np.uint8), ((4, 4), (3, 3)))
    return np.stack([horizontal, horizontal.T] * 2)
