"""The ring classifier's training step and its loss terms."""

import copy
import math
from pathlib import Path
from typing import Any, final

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rulewright import training
from rulewright.io.model_file import ModelFile
from rulewright.neural import StatePool, sample_keys
from rulewright.ring._batches import BatchSampler
from rulewright.ring._calibration import LOGIT_SCALE, TRAINING_THRESHOLD
from rulewright.ring._evaluate import evaluate
from rulewright.ring._model import Classifier
from rulewright.ring._probes import LinearProbes, append_none_logit, compute_cross_entropy
from rulewright.ring._recipe import Recipe
from rulewright.ring._render import film, write_preview_image
from rulewright.ring._teacher import TargetSampler
from rulewright.ring.data import LabelledImages
from rulewright.training import Metrics, StepMetrics

ANIMATION_FILE_NAME = "wavefront.gif"

_CHECKPOINT_INTERVAL = 250
_VALIDATION_IMAGE_COUNT = 200
_PREVIEW_IMAGE_COUNT = 6
_WARMUP_STEPS = 50
_MAX_SOAP_UPDATE = 10.0  # Unbounded, one of the first updates can saturate some channels for the rest of the run.
_NONE_LOGIT = LOGIT_SCALE * TRAINING_THRESHOLD
_MAX_SATURATED_FRACTION = 0.9  # No gradient passes through a clamped value, so such a run cannot recover.

# The class probe is applied within these distances of the grid's centre, in full-scale cells.
_RECOGNITION_RADIUS = 7  # after half of the steps
_PROPAGATION_RADIUS = 20  # after three quarters
_PROBE_LR_MULTIPLIER = 3.0

_CROP_RADIUS = 22  # full-scale cells
_CROPPED_LOSS_WEIGHT = 3.0

_POOL_SIZE_IN_BATCHES = 16
_POOL_REPLACEMENT_PROBABILITY = 0.6  # that new rollouts replace the worst quarter of a batch from the pool
_ACTIVITY_LOSS_WEIGHT = 100.0


@final
class ClassifierTask(training.Task):
    """Trains `model` in place. The result of the run is an exponential moving average (EMA) of its weights."""

    files = (ANIMATION_FILE_NAME,)

    def __init__(
        self,
        model: Classifier,
        recipe: Recipe,
        local_batch_size: int,
        train_set: LabelledImages,
        validation_set: LabelledImages,
        seed: int,
        teacher: nn.Module | None = None,
    ) -> None:
        device = model.circle_masks.device
        self._device = device
        self._model = model
        self._recipe = recipe
        self._validation_set = validation_set
        self._batch_size = training.get_global_batch_size(local_batch_size)
        self._label_count = max(len(model.classes), int(train_set.labels.max()) + 1)
        image_sampler = BatchSampler(train_set, seed, device, max_shift=recipe.shift, flip=recipe.flip)
        self._sampler = TargetSampler(image_sampler, self._label_count, teacher)
        self.ema_model = copy.deepcopy(model)
        self._probes = LinearProbes(model).to(device)
        self._optimizer = _build_optimizer(model, self._probes, recipe)

        self._gradient_graph = training.CudaGraphFunction(self._compute_gradients)

        # The class probe reads the cells `_probe_indices[i]` after `_probe_steps[i]` steps.
        geometry = model.geometry
        recognition_mask = torch.from_numpy(geometry.make_centre_mask(_RECOGNITION_RADIUS))
        propagation_mask = torch.from_numpy(geometry.make_centre_mask(_PROPAGATION_RADIUS))
        any_circle_mask = torch.from_numpy(geometry.make_circle_masks()).any(0)
        probe_masks = (recognition_mask, propagation_mask, any_circle_mask)
        self._probe_steps = [geometry.steps // 2, geometry.steps * 3 // 4, geometry.steps]
        self._probe_indices = [_find_cell_indices(mask).to(device) for mask in probe_masks]
        self._circle_cell_coordinates = torch.from_numpy(geometry.compute_cell_coordinates())[any_circle_mask].to(
            device
        )
        crop_margin = geometry.side // 2 - round(_CROP_RADIUS * geometry.scale)
        self._crop = slice(crop_margin, -crop_margin)
        self._cropped_probe_indices = _find_cell_indices(recognition_mask[self._crop, self._crop]).to(device)

        self.steps = recipe.steps
        self.checkpoint_every = _CHECKPOINT_INTERVAL
        self.settings = {
            "data": train_set.compute_digest(),
            **model.architecture.to_settings(),
            **recipe.to_settings(),
            "batch": self._batch_size,
        }
        # The digest covers the value range, and runs of format version 1 have no such key.
        self.settings["framing"].pop("range", None)
        # These keys prefix the tensor names in checkpoints.
        self.parts = {
            "learner": model,
            "average": self.ema_model,
            "probes": self._probes,
            "optimiser": self._optimizer,
        }
        if recipe.pool:
            self._pool = _build_pool(model, train_set, _POOL_SIZE_IN_BATCHES * self._batch_size)
            self.parts = {**self.parts, "pool": self._pool}

    def run_step(self, step: int, generator: torch.Generator) -> StepMetrics:
        inputs = self._sample_images(step, generator)
        if self._recipe.pool:
            pool_indices, pool_inputs = self._sample_pool_entries(generator)
            full_length = self._model.geometry.steps
            pool_steps = int(torch.randint(full_length // 3, full_length * 2 // 3, (), generator=generator))
            loss, saturated_fraction, states, labels = self._gradient_graph(
                *inputs, *pool_inputs, pool_steps=pool_steps
            )
            self._pool.store(pool_indices, states=states, labels=labels)
        else:
            loss, saturated_fraction = self._gradient_graph(*inputs)
        self._optimizer.apply_gradients(step)
        self._update_ema(step)
        return {"loss": loss, "saturated": saturated_fraction}

    def _sample_images(self, step: int, generator: torch.Generator) -> list[Tensor]:
        """Return this process's images, targets and keys. The samples for full rollouts precede the cropped ones."""
        images, targets = self._sampler.sample_batch(step, self._batch_size * (1 + self._recipe.glimpses), generator)
        keys = training.copy_to_device(sample_keys(len(targets), generator), self._device)
        return [
            torch.cat([training.get_local_shard(rows) for rows in values.tensor_split([self._batch_size])])
            for values in (images, targets, keys)
        ]

    def _sample_pool_entries(self, generator: torch.Generator) -> tuple[Tensor, list[Tensor]]:
        """Return indices into the pool, and this process's states, labels, replacement mask and keys for them."""
        pool_indices, entries = self._pool.sample(self._batch_size, generator)
        logits = append_none_logit(self._model.compute_logits(entries["states"]), self._label_count, _NONE_LOGIT)
        losses = functional.cross_entropy(logits, entries["labels"], reduction="none")
        should_replace = torch.rand((), generator=generator).item() < _POOL_REPLACEMENT_PROBABILITY
        worst_quarter_threshold = losses.topk(math.ceil(self._batch_size / 4)).values[-1]
        replace_mask = (losses >= worst_quarter_threshold) & should_replace
        keys = training.copy_to_device(sample_keys(self._batch_size, generator), self._device)
        columns = (entries["states"], entries["labels"], replace_mask, keys)
        return pool_indices, [training.get_local_shard(column) for column in columns]

    def _compute_gradients(
        self, images: Tensor, targets: Tensor, keys: Tensor, *pool_inputs: Tensor, pool_steps: int = 0
    ) -> tuple[Tensor, ...]:
        """Backpropagate the loss. Return it, the saturated fraction and, with a pool, the new states and labels."""
        recipe = self._recipe
        full_rollout_count = len(images) // (1 + recipe.glimpses)
        full = slice(full_rollout_count)
        cropped = slice(full_rollout_count, None)

        use_probes = bool(recipe.class_probes or recipe.direction_probe)
        loss_steps = self._probe_steps if use_probes else self._probe_steps[-1:]
        initial_states = self._model.make_initial_states(images[full])
        trajectory = self._model.roll_out(initial_states, loss_steps, keys[full], low_precision=True)
        final_states = trajectory[-1]

        loss = self._compute_output_loss(final_states, targets[full])
        if use_probes:
            loss = loss + self._compute_probe_loss(trajectory, targets[full])
        if recipe.glimpses:
            loss = loss + self._compute_cropped_rollout_loss(images[cropped], targets[cropped], keys[cropped])
        pool_outputs = []
        if recipe.pool:
            # This step's full rollouts replace the selected pool entries.
            pool_states, pool_labels, replace_mask, pool_keys = pool_inputs
            pool_states = torch.where(replace_mask.view(-1, 1, 1, 1), final_states.detach(), pool_states)
            pool_labels = torch.where(replace_mask, targets[full].argmax(1), pool_labels)
            pool_states = self._model.roll_out(pool_states, pool_steps, pool_keys, low_precision=True)
            pool_targets = torch.eye(targets.shape[1], device=targets.device)[pool_labels]
            loss = loss + self._compute_stability_loss(pool_states, pool_targets)
            pool_outputs = [pool_states.detach(), pool_labels]

        self._optimizer.compute_gradients(loss)
        return loss.detach(), self._compute_saturated_fraction(final_states), *pool_outputs

    def _compute_output_loss(self, states: Tensor, targets: Tensor) -> Tensor:
        """The published squared error between channel 0 and the label's circle mask, plus cross-entropy."""
        circle_masks = self._model.circle_masks
        target_masks = torch.tensordot(targets[:, : len(circle_masks)], circle_masks, dims=1)
        squared_error = functional.mse_loss(states[..., 0], target_masks)
        logits = self._model.compute_logits(states)
        cross_entropy = compute_cross_entropy(logits, targets, _NONE_LOGIT)
        return squared_error + self._recipe.cross_entropy * cross_entropy

    def _compute_probe_loss(self, trajectory: Tensor, targets: Tensor) -> Tensor:
        """`trajectory` is (3, batch, height, width, channels): the states at `_probe_steps`."""
        probed_cells = list(map(_select_cells, trajectory, self._probe_indices, strict=True))
        class_loss = torch.stack([self._probes.compute_class_loss(cells, targets) for cells in probed_cells]).mean()
        direction_loss = self._probes.compute_direction_loss(probed_cells[-1], self._circle_cell_coordinates)
        return self._recipe.class_probes * class_loss + self._recipe.direction_probe * direction_loss

    def _compute_cropped_rollout_loss(self, images: Tensor, targets: Tensor, keys: Tensor) -> Tensor:
        """The class probe's loss after half of the steps, on a crop of the grid's centre.

        Recognition needs the most training images, and it is complete by then. This costs a fifth of a full rollout.
        """
        initial_states = self._model.make_initial_states(images)[:, self._crop, self._crop]
        states = self._model.roll_out(initial_states, self._probe_steps[0], keys, low_precision=True)
        probed_cells = _select_cells(states, self._cropped_probe_indices)
        return _CROPPED_LOSS_WEIGHT * self._probes.compute_class_loss(probed_cells, targets)

    def _compute_stability_loss(self, states: Tensor, targets: Tensor) -> Tensor:
        """Any drift eventually corrupts the prediction, so pool states must also deactivate every hidden unit."""
        output_loss = self._compute_output_loss(states, targets) / 2
        activity_loss = self._model.automaton.compute_activity_loss(states[::2])
        return output_loss + _ACTIVITY_LOSS_WEIGHT * activity_loss

    @torch.no_grad()
    def _update_ema(self, step: int) -> None:
        # The second term shortens the averaging window early in the run, when the weights change quickly.
        update_weight = max(1 - self._recipe.averaging, 9 / (step + 9))
        for ema_parameter, parameter in zip(self.ema_model.parameters(), self._model.parameters(), strict=True):
            ema_parameter.lerp_(parameter, update_weight)

    @torch.no_grad()
    def _compute_saturated_fraction(self, states: Tensor) -> Tensor:
        """The fraction of writable state values that are at the clamp limit."""
        config = self._model.automaton.config
        return (states[..., : config.writable_channels].abs() >= config.clamp_limit).float().mean()

    def compute_validation_metrics(self) -> Metrics:
        evaluation = evaluate(self.ema_model, self._validation_set[:_VALIDATION_IMAGE_COUNT], low_precision=True)
        return {"validation accuracy": evaluation.accuracy}

    def detect_divergence(self, metrics: Metrics) -> str | None:
        if metrics["saturated"] > _MAX_SATURATED_FRACTION:
            return "the state saturated at its clamp limit"
        return None

    def to_model_file(self) -> ModelFile:
        return self.ema_model.to_model_file()

    def write_preview(self, path: Path) -> None:
        write_preview_image(self.ema_model, self._validation_set.images[:_PREVIEW_IMAGE_COUNT], path)

    def write_final_artifacts(self, directory: Path) -> None:
        film(self.ema_model, self._validation_set.images[:_PREVIEW_IMAGE_COUNT], directory / ANIMATION_FILE_NAME)


def _find_cell_indices(mask: Tensor) -> Tensor:
    """Return the row-major indices of a mask (height, width). Indexing with the mask itself would wait for a GPU."""
    return mask.flatten().nonzero()[:, 0]


def _select_cells(states: Tensor, cell_indices: Tensor) -> Tensor:
    """Map states (batch, height, width, channels) to (batch, len(cell_indices), channels)."""
    return states.flatten(1, 2).index_select(1, cell_indices)


def _build_optimizer(model: Classifier, probes: LinearProbes, recipe: Recipe) -> training.ScheduledOptimizer:
    parameter_groups: list[dict[str, Any]] = [
        {"params": model.parameters()},
        {"params": probes.parameters(), "lr_multiplier": _PROBE_LR_MULTIPLIER},
    ]
    optimizer: training.Optimizer
    if recipe.soap:
        optimizer = training.Soap(parameter_groups, betas=(0.9, 0.99), refresh_every=1, max_update=_MAX_SOAP_UPDATE)
    else:
        optimizer = torch.optim.Adam(parameter_groups)
    if not recipe.decay:
        return training.ScheduledOptimizer(optimizer, lambda _step: recipe.rate, recipe.clip)
    schedule = training.make_warmup_stable_decay_schedule(recipe.rate, recipe.steps, warmup=_WARMUP_STEPS)
    return training.ScheduledOptimizer(optimizer, schedule, recipe.clip)


def _build_pool(model: Classifier, train_set: LabelledImages, pool_size: int) -> StatePool:
    """Fill a pool with the initial states of the first `pool_size` images, repeated if there are fewer."""
    samples = train_set[np.arange(pool_size) % len(train_set)]
    states = model.make_initial_states(torch.tensor(samples.images))
    return StatePool(states=states, labels=torch.tensor(samples.labels, device=states.device))
