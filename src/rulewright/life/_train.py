"""Training a network on a rule."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

from rulewright import training
from rulewright.errors import InputError, quote_truncated
from rulewright.io.files import PathLike
from rulewright.io.inputs import track_input_files
from rulewright.io.model_file import ModelFile
from rulewright.io.scalars import convert_scalar_arguments
from rulewright.life._enumeration import require_enumerable
from rulewright.life._evaluate import Proof, prove
from rulewright.life._model import choose_network_device, get_undetermined_cases, restore_network
from rulewright.life._rule import Rule
from rulewright.life._undetermined import UndeterminedCases
from rulewright.life.inference import Inference
from rulewright.life.networks._architectures import Bert, Mlp, ShallowMlp, Stencil
from rulewright.life.networks._base import Network, is_outer_totalistic
from rulewright.life.networks._fine_tuning import FineTuningTask
from rulewright.life.networks._language_model import LanguageModel
from rulewright.life.networks._many_states import ManyStateTask
from rulewright.life.networks._pruning import PruningTask
from rulewright.life.networks._tasks import PUBLISHED_RECIPES, ExactFitTask, PublishedRecipeTask

_NETWORK_NAMES = (Mlp.name, Bert.name, Stencil.name, ShallowMlp.name, LanguageModel.name)

# The hidden sizes from which pruning starts.
_TIED_HIDDEN_SIZE = 16
_UNTIED_HIDDEN_SIZE = 48


@final
@dataclass(frozen=True)
class TrainingResult(training.PickledByValue):
    """The result of `learn`.

    Attributes:
        network: The trained network.
        run: The run's step count, metrics and model file.
    """

    network: Network
    run: training.RunResult

    @cached_property
    def proof(self) -> Proof:
        """The network checked against its target rule."""
        return prove(self.network)

    @property
    def parameters(self) -> int:
        """The network's parameter count."""
        return self.network.parameter_count


@convert_scalar_arguments
@track_input_files()
def learn(
    rule: Rule | str | Inference,
    net: str = "mlp",
    *,
    published: bool = False,
    tied: bool = True,
    steps: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    out: PathLike | None = None,
    minutes: float | None = None,
    force: bool = False,
    **language_options: Any,
) -> TrainingResult:
    """Train a network to implement a rule.

    Args:
        rule: A rule of up to 4 states or its notation, such as "B3/S23" or "WireWorld", or a result of `infer`. With
            the latter, the network records the cases that the frames leave undetermined, and is exact only if there
            are none.
        net: The architecture: "mlp", "bert", "stencil", "smallest" or "llm". The last two require two states.
        published: Use the published recipe, which does not train on every neighbourhood and may not end exact.
        tied: For "smallest", give all neighbours a common weight if the rule is outer-totalistic.
        steps: The maximum number of steps. The default depends on `net`.
        seed: The seed of the initial weights and of all sampling.
        device: A PyTorch device name, or "auto" for a GPU only if `net` is "llm".
        out: The run directory. An unfinished run in it resumes. If None, nothing is written.
        minutes: The time limit, or None for no limit.
        force: Replace the run in `out` instead of resuming it.
        **language_options: For "llm" only: `base`, `mode` and `with_rules`, as `LanguageModel` takes them.

    Returns:
        The trained network, its proof and the record of the run.
    """
    rule, undetermined = _get_target(rule)
    if steps is not None and steps < 1:
        raise InputError(f"steps must be >= 1, got {steps}; minutes=0 gives an untrained network")
    run_options = training.RunOptions(seed, out, minutes, force)
    if net not in _NETWORK_NAMES:
        raise InputError(f"net must be one of {', '.join(_NETWORK_NAMES)}, got {quote_truncated(net)}")
    if language_options and net != LanguageModel.name:
        raise InputError(f"net must be llm to use {' and '.join(language_options)}, got {net!r}")
    if published and net not in PUBLISHED_RECIPES:
        raise InputError(f"net must be one of {', '.join(PUBLISHED_RECIPES)} to use a published recipe, got {net!r}")
    if rule.states > 2 and (published or net not in PUBLISHED_RECIPES):
        raise InputError(
            f"a rule with {rule.states} states requires one of the nets {', '.join(PUBLISHED_RECIPES)} with the "
            f"default recipe, got net={net!r} and published={published}"
        )

    with training.fork_seeded_rng(seed):
        network = _build_network(rule, net, tied, language_options)
    network.undetermined = undetermined
    network.to(choose_network_device(network, device))
    run = training.train(_build_task(network, published, steps, seed), run_options)
    if out is not None and run.finished and run.resumed_at == run.step:
        _check_stored_cases(out, network)

    # A language model is trained in place and is slow to reload. The others are rebuilt, as pruning changes the size.
    if not isinstance(network, LanguageModel):
        network = restore_network(type(network), run.model)
    return TrainingResult(network, run)


def _get_target(source: Rule | str | Inference) -> tuple[Rule, UndeterminedCases]:
    if not isinstance(source, Inference):
        return require_enumerable(source), UndeterminedCases()
    if not isinstance(source.rule, Rule):
        raise InputError(
            f"a one-dimensional rule must be elementary and even for a network to learn it, got {source.rule}"
        )
    return require_enumerable(source.rule), source.undetermined


def _check_stored_cases(run_directory: PathLike, network: Network) -> None:
    """A finished run is not rewritten, so its model file must already record the network's undetermined cases.

    The cases don't affect the weights, so they are not among the settings that an unfinished run must match.
    """
    if get_undetermined_cases(ModelFile.load(run_directory, "life"), network.rule.states) != network.undetermined:
        raise InputError(
            f"{run_directory}: contains a finished run with other undetermined cases; "
            "use another --out, or --force to replace it"
        )


def _build_network(rule: Rule, net: str, tied: bool, language_options: dict[str, Any]) -> Network:
    match net:
        case Mlp.name:
            return Mlp(rule)
        case Bert.name:
            return Bert(rule)
        case Stencil.name:
            return Stencil(rule, use_offsets=not is_outer_totalistic(rule))
        case ShallowMlp.name:
            tied = tied and is_outer_totalistic(rule)
            return ShallowMlp(rule, _TIED_HIDDEN_SIZE if tied else _UNTIED_HIDDEN_SIZE, tied)
        case _:
            return LanguageModel(rule, **language_options)


def _build_task(network: Network, published: bool, steps: int | None, seed: int) -> training.Task:
    if isinstance(network, ShallowMlp):
        return PruningTask(network, steps)
    if isinstance(network, LanguageModel):
        return FineTuningTask(network, steps)
    if network.rule.states > 2:
        return ManyStateTask(network, steps)
    if published:
        return PublishedRecipeTask(network, steps, seed)
    return ExactFitTask(network, steps)
