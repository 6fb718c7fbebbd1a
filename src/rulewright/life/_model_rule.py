"""The rule that a model file implements. It is cached after the first proof, so later runs don't import PyTorch."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from rulewright.cache import get_or_create, hash_package_source
from rulewright.errors import InputError
from rulewright.io.files import PathLike, translate_read_errors
from rulewright.io.model_file import resolve_model_path
from rulewright.life._enumeration import parse_stored_rule, serialize_rule
from rulewright.life._rule import Rule
from rulewright.life._undetermined import UndeterminedCases, parse_undetermined_cases, serialize_undetermined_cases
lazy from rulewright.life._evaluate import prove


class ModelRule(NamedTuple):
    """The rule that a model implements, the rule that it was trained on, and the cases that were assumed in that."""

    rule: Rule
    target: Rule
    undetermined: UndeterminedCases


def load_model_rule(model: PathLike) -> ModelRule:
    """Return the rule that a model implements, proving it unless the result is cached.

    Args:
        model: A run directory, a model file, or the name of a bundled model.

    Returns:
        The rule read back from the weights (`rule`), the rule that the model was trained on (`target`), and the
        cases that its training frames did not determine (`undetermined`).

    Raises:
        InputError: If the model's output is undecided for any neighbourhood.
    """
    with translate_read_errors(resolve_model_path(model, "life")) as path, path.open("rb") as file:
        cache_key = "proof", hashlib.file_digest(file, "sha256").hexdigest(), hash_package_source(__name__)
        *stored_rules, undetermined = json.loads(get_or_create(cache_key, lambda: _prove_and_serialize(path)))
        rule, target = map(parse_stored_rule, stored_rules)
        return ModelRule(rule, target, parse_undetermined_cases(undetermined, target.states))


def _prove_and_serialize(path: Path) -> bytes:
    proof = prove(path)
    if undecided_count := int((~proof.decided).sum()):
        raise InputError(
            f"does not define a rule: its logit is NaN or too close to zero for {undecided_count:,} of "
            f"{proof.total:,} neighbourhoods"
        )
    rules = serialize_rule(proof.rule), serialize_rule(proof.target)
    return json.dumps([*rules, serialize_undetermined_cases(proof.undetermined)]).encode()
