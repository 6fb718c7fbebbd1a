"""Loading a causal language model with a LoRA adapter. Remote code is never run, and pickles are never read."""

import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import nn
lazy from huggingface_hub import try_to_load_from_cache

from rulewright.errors import InputError, quote_truncated
from rulewright.io.inputs import record_input_file

DEFAULT_BASE = "Qwen/Qwen2.5-0.5B-Instruct"

_ATTENTION_PROJECTIONS = ("q_proj", "k_proj", "v_proj", "o_proj")
_LORA_RANK = 8
_LORA_ALPHA = 16
_BASE_REQUIREMENTS = (
    "--base must be the hub name or directory of a causal language model with safetensors weights and no custom code, "
    "such as HuggingFaceTB/SmolLM2-135M-Instruct"
)


def resolve_base(base: str) -> str:
    """Make a directory's path absolute, so that a model file that stores it loads from any working directory."""
    return str(Path(base).resolve()) if Path(base).is_dir() else base


def is_base_model_cached(base: str) -> bool:
    """Check whether a pretrained language model can run without a download.

    Args:
        base: The model's hub name or directory.

    Returns:
        True if the `llm` extra is installed and the model is on this machine.
    """
    if find_spec("peft") is None or find_spec("transformers") is None:
        return False
    try:
        return Path(base).is_dir() or isinstance(try_to_load_from_cache(base, "config.json"), str)
    except ValueError:  # `base` is not a valid hub name.
        return False


def load_with_adapter(base: str) -> tuple[Any, Any]:
    """Return the model, wrapped in a new LoRA adapter that leaves its outputs unchanged, and its tokenizer.

    The model outputs two logits: those of the tokens "0" and "1".
    """
    try:
        import peft
        import transformers
    except ImportError:
        raise InputError("language models need the llm extra: pip install 'rulewright[llm]'") from None
    record_input_file(Path(base) / transformers.utils.SAFE_WEIGHTS_NAME)  # A run's model has the same file name.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(base, trust_remote_code=False)
        for digit in "01":
            if digit not in tokenizer.get_vocab():
                raise InputError(f"its tokenizer has no single token for {digit}; choose another --base")
        model = transformers.AutoModelForCausalLM.from_pretrained(
            base, trust_remote_code=False, use_safetensors=True, dtype=torch.float32
        )
    except (OSError, ValueError) as error:
        first_line = quote_truncated(str(error).strip().partition("\n")[0], 160)
        cause = error.cause if isinstance(error, InputError) else f"{first_line}. {_BASE_REQUIREMENTS}"
        raise InputError(f"the language model {quote_truncated(base, 200)} can't be loaded: {cause}") from None

    layer_names = {name.rpartition(".")[2] for name, _ in model.named_modules()}
    target_modules = list(_ATTENTION_PROJECTIONS) if layer_names.issuperset(_ATTENTION_PROJECTIONS) else "all-linear"
    with warnings.catch_warnings(action="ignore"):  # peft warns when it adjusts its settings to the layer types.
        config = peft.LoraConfig(
            r=_LORA_RANK, lora_alpha=_LORA_ALPHA, target_modules=target_modules, task_type="CAUSAL_LM"
        )
        adapted_model = peft.get_peft_model(model, config).eval()
    _restrict_output_layer(model.get_output_embeddings(), tokenizer.convert_tokens_to_ids(["0", "1"]))
    return adapted_model, tokenizer


def _restrict_output_layer(layer: nn.Linear, token_ids: list[int]) -> None:
    """Keep only the outputs `token_ids`. With 152,000 tokens, all logits of a 64 × 64 grid would take 2.5 GB."""
    # New parameters leave the input embeddings intact, even if they are tied to this layer.
    for name, parameter in list(layer.named_parameters()):
        setattr(layer, name, nn.Parameter(parameter[token_ids], requires_grad=False))
    layer.out_features = len(token_ids)
