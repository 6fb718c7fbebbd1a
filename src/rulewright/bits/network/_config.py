"""The training hyperparameters of the integer networks."""

from dataclasses import dataclass
from typing import Any, final

from rulewright.errors import validate_integer
from rulewright.io.scalars import convert_scalar_fields

ROUND_COUNT = 8

# Format version 1 has no key for these fields, so they are stored only if they differ from the default.
_OPTIONAL_FIELDS = ("max_example_count", "round_count", "max_soap_axis_size")


@final
@dataclass(frozen=True)
class TrainingConfig:
    """The hyperparameters of `learn`. A composer uses only the steps, batch size, rate, decay and optimizer.

    Attributes:
        steps: The number of training steps.
        batch_size: The number of rules in a step, in each process.
        query_count: The number of queries for each rule. The auxiliary loss uses three times as many rows.
        learning_rate: The peak learning rate.
        use_decay: Whether the learning rate decays linearly to 0 over the second half of the run.
        use_soap: Whether the optimizer is SOAP rather than AdamW.
        wide_fraction: The fraction of steps with a width above 12 bits. With `use_decay`, it doubles in the last
            quarter of the run.
        use_adaptive_sampling: Whether to sample rule families by their recent error rates rather than uniformly.
        use_auxiliary_loss: Whether to supervise the encoder with the network's auxiliary targets.
        train_encoder: If False, the encoder keeps its random weights. This ablation isolates the update rounds.
        backpropagate_through_examples: If False, only the queries train the encoder, which halves the cost of a step.
        max_example_count: The most examples of a rule in a step.
        round_count: For Teenie, the number of rounds to train. They share their weights, so a short rollout can
            prepare the full one.
        max_soap_axis_size: SOAP does not precondition a longer axis of a weight matrix. None sets no limit.
    """

    steps: int = 100_000
    batch_size: int = 16
    query_count: int = 16
    learning_rate: float = 2.5e-3
    use_decay: bool = True
    use_soap: bool = True
    wide_fraction: float = 0.2
    use_adaptive_sampling: bool = True
    use_auxiliary_loss: bool = True
    train_encoder: bool = True
    backpropagate_through_examples: bool = False
    max_example_count: int = 999
    round_count: int = ROUND_COUNT
    max_soap_axis_size: int | None = None

    def __post_init__(self) -> None:
        convert_scalar_fields(self)
        validate_integer("max_example_count", self.max_example_count, 1, 999)
        validate_integer("round_count", self.round_count, 1, ROUND_COUNT)


# The default for each architecture.
PRESETS = {
    "ours": TrainingConfig(),
    "composer": TrainingConfig(steps=5_000, batch_size=64, learning_rate=4e-3),
    "published": TrainingConfig(steps=20_000, batch_size=8, query_count=64, learning_rate=1e-3, use_soap=False),
}


def serialize_config(config: TrainingConfig, global_batch_size: int) -> dict[str, Any]:
    """Return the keys of `settings.json`. It stores the batch size summed over all processes."""
    optional_settings = {name: getattr(config, name) for name in _OPTIONAL_FIELDS}
    return {
        "steps": config.steps,
        "batch": global_batch_size,
        "questions": config.query_count,
        "rate": config.learning_rate,
        "decay": config.use_decay,
        "soap": config.use_soap,
        "wide": config.wide_fraction,
        "adaptive": config.use_adaptive_sampling,
        "drills": config.use_auxiliary_loss,
        "encoder": config.train_encoder,
        "through_examples": config.backpropagate_through_examples,
        **{name: value for name, value in optional_settings.items() if value != getattr(TrainingConfig, name)},
    }
