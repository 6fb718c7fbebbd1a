"""Training an integer network."""

from dataclasses import dataclass
from typing import final

from rulewright import training
from rulewright.bits.network._base import Network
from rulewright.bits.network._config import PRESETS, TrainingConfig
from rulewright.bits.network._feature_regression import FeatureRegressionNetwork
from rulewright.bits.network._model import (
    ARCHITECTURES,
    add_router,
    build_network,
    load,
    restore_network,
)
from rulewright.bits.network._task import RuleInferenceTask
from rulewright.bits.network.composer._network import ComposerNetwork
from rulewright.bits.network.composer._task import RouterTask
from rulewright.errors import InputError, quote_truncated
from rulewright.io.files import PathLike
from rulewright.io.inputs import track_input_files
from rulewright.io.scalars import convert_scalar_arguments

_DEFAULT_REGRESSION_MODEL = "bits-ours"


@final
@dataclass(frozen=True)
class TrainingResult(training.PickledByValue):
    """The result of `learn`.

    Attributes:
        network: The trained network, on the CPU.
        run: The run's step count, metrics and model file.
    """

    network: Network
    run: training.RunResult


@convert_scalar_arguments
@track_input_files()
def learn(
    net: str = "ours",
    recipe: TrainingConfig | None = None,
    *,
    start: PathLike | None = None,
    seed: int = 0,
    device: str = "auto",
    out: PathLike | None = None,
    minutes: float | None = None,
    force: bool = False,
    **sizes: int,
) -> TrainingResult:
    """Train a network to infer integer rules from examples.

    Args:
        net: The architecture: "ours" (feature regression), "published" (Teenie) or "composer", which adds a router to a
            trained regression network and trains only the router.
        recipe: The hyperparameters. The default is the architecture's entry in `PRESETS`.
        start: A model whose architecture and weights to start from, in place of `net` and `sizes`. With "composer" it
            may be the regression network to add a router to, which is `bits-ours` by default.
        seed: The seed of the initial weights and of all sampling.
        device: A PyTorch device name, or "auto".
        out: The run directory. An unfinished run in it resumes. If None, nothing is written.
        minutes: The time limit, or None for no limit.
        force: Replace the run in `out` instead of resuming it.
        **sizes: For "ours", the encoder's hidden `size` and number of `blocks`, and its numbers of unsupervised
            `left`, `right` and per-bit (`own`) features. For "composer", the number of `rounds`, the instructions
            in each (`heads`), and whether the router sees their results (`feedback`).

    Returns:
        The trained network and the record of the run.
    """
    if net not in ARCHITECTURES:
        raise InputError(f"net must be one of {', '.join(ARCHITECTURES)}, got {quote_truncated(net)}")
    if net == ComposerNetwork.name and start is None:
        start = _DEFAULT_REGRESSION_MODEL
    run_options = training.RunOptions(seed, out, minutes, force)
    with training.fork_seeded_rng(seed):
        network = build_network(net, sizes) if start is None else load(start)
        if net == ComposerNetwork.name and isinstance(network, FeatureRegressionNetwork):
            network = add_router(network, sizes)
    network.to(training.choose_device(device))

    config = recipe or PRESETS[network.name]
    task = RouterTask(network, config) if isinstance(network, ComposerNetwork) else RuleInferenceTask(network, config)
    if start is not None:
        task.settings["start"] = training.hash_weights(network)
    run = training.train(task, run_options)
    return TrainingResult(restore_network(network.name, run.model), run)
