"""Short training runs of each task that uses the neural automaton. Each function returns the `RunResult`."""

from dataclasses import replace

import numpy as np

from rulewright import grow, ring


def train_ring(steps, preset="ours", **options):
    images = np.random.default_rng(0).integers(0, 256, (40, 28, 28, 1), np.uint8)
    dataset = ring.ImageDataset(["x", "y"], ring.Preprocessor(), ring.LabelledImages(images, np.arange(40) % 2), None)
    recipe = replace(ring.PRESETS[preset], steps=steps)
    return ring.learn(dataset, recipe, start="ring-mnist" if preset == "pool" else None, half=True, **options).run


def train_grow(steps, **options):
    image = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
    return grow.learn(image, steps=steps, **options).run


TRAINERS = {
    "ring": train_ring,
    "ring-pool": lambda steps, **options: train_ring(steps, "pool", **options),
    "ring-published": lambda steps, **options: train_ring(steps, "published", **options),
    "grow": train_grow,
}
