"""Training a ring classifier on a dataset."""

from dataclasses import dataclass
from typing import final

from torch import nn

from rulewright import training
from rulewright.errors import InputError, validate_integer
from rulewright.io.files import PathLike
from rulewright.io.inputs import track_input_files
from rulewright.io.scalars import convert_scalar_arguments
from rulewright.ring._baselines import DEFAULT_BASELINE_STEPS, BaselineScore, train_baselines
from rulewright.ring._calibration import TRAINING_THRESHOLD, Calibration
from rulewright.ring._evaluate import Evaluation, evaluate
from rulewright.ring._model import Classifier, EngineName, load, restore_classifier
from rulewright.ring._recipe import Recipe, get_default_recipe
from rulewright.ring._task import ClassifierTask
from rulewright.ring.data import ImageDataset, LabelledImages, read_data

_CPU_BATCH_SIZE = 4
_GPU_BATCH_SIZE = 32
_MIN_BASELINE_STEPS = 200
# These bound the final validation, so that it does not take longer than a short run's training.
_MIN_VALIDATION_IMAGES = 200
_VALIDATION_IMAGES_PER_STEP = 2


@final
@dataclass(frozen=True)
class TrainingResult(training.PickledByValue):
    """The result of `learn`.

    Attributes:
        classifier: The trained classifier, on the CPU.
        validation: Its evaluation on `checked_on`.
        run: The run's step count, metrics and model file.
        learned_from: The training split.
        checked_on: The first max(200, 2 × steps) images of the validation split.
    """

    classifier: Classifier
    validation: Evaluation
    run: training.RunResult
    learned_from: LabelledImages
    checked_on: LabelledImages

    def baselines(self) -> dict[str, BaselineScore]:
        """Train logistic regression and a CNN on the same splits, for about as many steps as this run.

        Returns:
            Each baseline's validation accuracy and parameter count, by name.
        """
        steps = max(_MIN_BASELINE_STEPS, min(self.run.step, DEFAULT_BASELINE_STEPS))
        seed = self.run.model.training["seed"]
        return train_baselines(self.learned_from, self.checked_on, len(self.classifier.classes), steps, seed)


@convert_scalar_arguments
@track_input_files()
def learn(
    data: ImageDataset | PathLike,
    recipe: Recipe | None = None,
    *,
    start: PathLike | None = None,
    supplement: LabelledImages | None = None,
    teacher: nn.Module | None = None,
    layout: str | None = None,
    half: bool = False,
    fire_rate: float = 1.0,
    alive_masking: bool = False,
    seed: int = 0,
    device: str = "auto",
    engine: EngineName = "auto",
    out: PathLike | None = None,
    minutes: float | None = None,
    force: bool = False,
) -> TrainingResult:
    """Train a ring classifier, and evaluate it on a validation split of the training images.

    Args:
        data: A dataset, or a name or directory for `read_data`.
        recipe: The hyperparameters. The default is the preset "ours", adjusted to the dataset's size.
        start: A model file, run directory or bundled model that provides the initial weights.
        supplement: Further preprocessed images to train on, none of which is held out. The label `len(classes)` marks
            a negative, for which no circle should light.
        teacher: A network to distil, such as `train_teacher` returns.
        layout: The frozen channels: "none", "single" or "dual". The default is the layout of `start`, or "single".
        half: Whether to halve all lengths, which is several times faster and less accurate.
        fire_rate: The probability that a cell updates in a step, in (0, 1].
        alive_masking: Whether to apply alive masking.
        seed: The seed of the initial weights, the data order and the augmentation.
        device: A PyTorch device name, or "auto".
        engine: The automaton's engine. "plain" selects eager PyTorch.
        out: The run directory. An unfinished run in it is resumed. If None, nothing is written.
        minutes: The time limit of this call, or None for no limit.
        force: Whether to replace an existing run in `out`.

    Returns:
        The classifier, its validation result and the record of the run.
    """
    run_options = training.RunOptions(seed, out, minutes, force)
    dataset = data if isinstance(data, ImageDataset) else read_data(data)
    recipe = recipe or get_default_recipe(dataset)
    torch_device = training.choose_device(device)
    batch_size = recipe.batch
    if batch_size is None:
        batch_size = training.choose_batch_size(run_options, torch_device, _CPU_BATCH_SIZE, _GPU_BATCH_SIZE)
    pretrained = None if start is None else load(start)
    if recipe.pool and pretrained is None:
        raise InputError("the pool recipe fine-tunes a trained model, so start (--from) is required")
    layout = layout or (pretrained.layout if pretrained else "single")
    train_set, validation_set = dataset.split_train_validation()
    preprocessor = dataset.preprocessor.fit_normalisation(train_set.images)
    if supplement is not None:
        validate_integer("the largest label of supplement", int(supplement.labels.max()), 0, len(dataset.classes))
        train_set = train_set.concatenate(supplement)
    has_negatives = len(dataset.classes) in train_set.labels
    calibration = Calibration(threshold=TRAINING_THRESHOLD if has_negatives else None)

    with training.fork_seeded_rng(seed):
        model = Classifier(
            dataset.classes, preprocessor, layout, half, fire_rate, alive_masking, recipe.limit, calibration
        )
        model.engine = engine
        _initialise_weights(model, recipe, pretrained)
        task = ClassifierTask(model.to(torch_device), recipe, batch_size, train_set, validation_set, seed, teacher)
    if pretrained:
        task.settings["start"] = training.hash_weights(pretrained)
    if teacher is not None:
        task.settings["teacher"] = training.hash_weights(teacher)
    run = training.train(task, run_options)

    classifier = restore_classifier(run.model)
    if engine == "plain":  # The result is on the CPU, where a GPU engine could not run.
        classifier.engine = engine
    validation_subset = validation_set[: max(_MIN_VALIDATION_IMAGES, _VALIDATION_IMAGES_PER_STEP * run.step)]
    return TrainingResult(
        classifier=classifier,
        validation=evaluate(task.ema_model, validation_subset, low_precision=True),
        run=run,
        learned_from=train_set[train_set.labels < len(dataset.classes)],
        checked_on=validation_subset,
    )


def _initialise_weights(model: Classifier, recipe: Recipe, pretrained: Classifier | None) -> None:
    if pretrained:
        model.load_state_dict(pretrained.state_dict())
    elif recipe.sobel:
        model.automaton.scale_gradient_filters()
    else:
        nn.init.uniform_(model.automaton.filters, -1 / 3, 1 / 3)  # the default of a depthwise 3×3 Conv2d
