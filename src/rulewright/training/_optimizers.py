"""An optimizer wrapper that adds a learning rate schedule, gradient averaging and checkpointable state."""

from typing import Any, final

import torch

from rulewright.training._distributed import all_reduce_mean
from rulewright.training._schedules import Schedule
from rulewright.training._soap import Soap
from rulewright.training._task import State

Optimizer = Soap | torch.optim.Optimizer


@final
class ScheduledOptimizer:
    """Applies gradients that are averaged over all processes and clipped, at a scheduled learning rate.

    Args:
        optimizer: The optimizer to wrap. The learning rate of a parameter group that has the key `lr_multiplier`
            is multiplied by that value.
        schedule: A function from step index to learning rate.
        clip: The maximum L2 norm of the gradient over all parameters, or None to disable clipping.
    """

    def __init__(self, optimizer: Optimizer, schedule: Schedule, clip: float | None = None) -> None:
        self._optimizer = optimizer
        self._schedule = schedule
        self._max_gradient_norm = clip

    def step(self, loss: torch.Tensor, step: int) -> None:
        """Clear the gradients, backpropagate `loss` and update the parameters.

        Args:
            loss: A scalar.
            step: The step index that selects the learning rate.
        """
        self._optimizer.zero_grad()
        loss.backward()
        self.apply_gradients(step)

    def compute_gradients(self, loss: torch.Tensor) -> None:
        """Replace the gradients with those of the scalar `loss`, in place, so that a CUDA graph can capture it."""
        for parameter in self._list_parameters_with_gradients():
            parameter.grad.zero_()
        loss.backward()

    def apply_gradients(self, step: int) -> None:
        """Update the parameters from gradients that the caller has already computed.

        Args:
            step: The step index that selects the learning rate.
        """
        parameters = self._list_parameters_with_gradients()
        all_reduce_mean([parameter.grad for parameter in parameters])
        if self._max_gradient_norm is not None:
            torch.nn.utils.clip_grad_norm_(parameters, self._max_gradient_norm)
        for group in self._optimizer.param_groups:
            group["lr"] = self._schedule(step) * group.get("lr_multiplier", 1)
        self._optimizer.step()

    def _list_parameters_with_gradients(self) -> list[Any]:
        groups = self._optimizer.param_groups
        return [parameter for group in groups for parameter in group["params"] if parameter.grad is not None]

    def state_dict(self) -> State:
        """Return the optimizer's tensors under flat keys of the form `<parameter index>.<slot name>`."""
        return {
            f"{parameter_index}.{slot_name}": tensor
            for parameter_index, slots in self._optimizer.state_dict()["state"].items()
            for slot_name, tensor in slots.items()
        }

    def load_state_dict(self, state: State) -> None:
        """Restore the tensors that `state_dict` returned. The parameter groups are left unchanged."""
        slots_by_parameter: dict[int, dict[str, Any]] = {}
        for key, tensor in state.items():
            parameter_index, _, slot_name = key.partition(".")
            slots_by_parameter.setdefault(int(parameter_index), {})[slot_name] = tensor
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": slots_by_parameter})
