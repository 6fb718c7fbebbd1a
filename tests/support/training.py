"""A minimal training task."""

import torch

from rulewright import training
from rulewright.io.model_file import ModelFile


class LinearRegressionTask(training.Task):
    """Fits a linear layer to random points in 40 steps, with a checkpoint every 10.

    Args:
        inject_fault: Called with each step index. It may raise, or return an offset that is added to the residuals.
    """

    def __init__(self, inject_fault=lambda step: 0):
        self.settings = {"task": "linear regression"}
        self.steps = 40
        self.checkpoint_every = 10
        self.inject_fault = inject_fault
        with training.fork_seeded_rng(0):
            self.layer = torch.nn.Linear(3, 2)
        schedule = training.make_cosine_schedule(0.2, 0.01, self.steps)
        self.optimizer = training.ScheduledOptimizer(training.Soap(self.layer.parameters()), schedule)
        self.parts = {"layer": self.layer, "optimizer": self.optimizer}

    def run_step(self, step, generator):
        inputs = torch.randn(32, 3, generator=generator)
        residuals = self.layer(inputs) - inputs[:, :2] + self.inject_fault(step)
        loss = residuals.square().mean()
        self.optimizer.step(loss, step)
        return {"loss": loss.item()}

    def to_model_file(self):
        return ModelFile("test/linear", {}, training.get_weights(self.layer))

    def write_preview(self, path):
        path.write_bytes(b"")


def make_interrupted_task(interrupt_step):
    """Create a task that raises `KeyboardInterrupt` in the step with index `interrupt_step`."""

    def inject_fault(step):
        if step == interrupt_step:
            raise KeyboardInterrupt
        return 0

    return LinearRegressionTask(inject_fault)
