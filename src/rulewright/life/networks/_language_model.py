"""A pretrained causal language model as a Life network. A cell's logit compares the next tokens "1" and "0"."""

import math
import tempfile
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rulewright.errors import InputError, quote_truncated
from rulewright.io.files import write_atomic
from rulewright.life._neighbourhoods import NEIGHBOURHOOD_CELLS, NEIGHBOURHOOD_COUNT, compute_neighbourhood_indices
from rulewright.life._rule import LIFE, Rule
from rulewright.life.networks import _prompts as prompts
from rulewright.life.networks._base import Network, is_outer_totalistic
from rulewright.life.networks._pretrained import DEFAULT_BASE, load_with_adapter, resolve_base
from rulewright.progress import track_progress

MODES = ("cell", "grid", "published-grid")
ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")
MAX_GRID_CELLS = 96**2  # in one forward pass, whose attention mask is quadratic in the cell count

_NEIGHBOURHOODS_PER_PASS = 128


@final
class LanguageModel(Network):
    """A frozen language model with a LoRA adapter. Only the adapter's parameters are counted, trained and saved.

    Args:
        rule: The target rule.
        base: The hub name or directory of the pretrained model.
        mode: How cells become tokens: "cell", "grid" or "published-grid" (see docs/language-model.md).
        with_rules: Whether the prompt states the rule.
    """

    name = "llm"
    base: str

    def __init__(
        self, rule: Rule = LIFE, base: str = DEFAULT_BASE, mode: str = "cell", with_rules: bool = True
    ) -> None:
        if mode not in MODES:
            raise InputError(f"mode must be one of {', '.join(MODES)}, got {quote_truncated(str(mode))}")
        super().__init__(rule)
        self.base = resolve_base(base)
        self.mode = mode
        self.with_rules = with_rules
        self.is_provable = mode != "published-grid"
        # The grid modes give all neighbours the same position when the rule depends only on their count.
        self.is_permutation_invariant = mode != "cell" and is_outer_totalistic(rule)
        if mode == "published-grid" and not self.is_permutation_invariant:
            raise InputError(f"rule must be outer-totalistic in mode 'published-grid', got {rule}")

        self.model, tokenizer = load_with_adapter(self.base)
        prompt = prompts.build_prompt(rule, with_rules, is_cell_mode=mode == "cell")
        self._prompt_token_ids = np.array(tokenizer.encode(prompt))
        query_token_id = tokenizer.encode("=", add_special_tokens=False)[-1]
        self._symbol_token_ids = np.array([*tokenizer.convert_tokens_to_ids(["0", "1"]), query_token_id])
        if mode != "cell" and not self._supports_packing:
            raise InputError(
                f"mode must be 'cell' for {quote_truncated(base, 200)}, which ignores custom attention masks, "
                f"got {mode!r}"
            )

    def compute_logits(self, neighbourhoods: Tensor) -> Tensor:
        # Each distinct neighbourhood is evaluated once.
        indices = neighbourhoods.cpu().numpy().astype(np.intp) @ (1 << np.arange(9))
        distinct_indices, inverse = np.unique(indices, return_inverse=True)
        return self.compute_packed_logits(distinct_indices)[torch.tensor(inverse.reshape(indices.shape))]

    def forward(self, cells: Tensor) -> Tensor:
        return super().forward(cells) if self.is_provable else self.in_one_pass(cells)

    def in_one_pass(self, cells: Tensor) -> Tensor:
        """Classify each torus in a single forward pass, with one token for each cell. For the two grid modes.

        Args:
            cells: (..., height, width) cell states, 0 or 1, with at most 96² cells in a torus.

        Returns:
            (..., height, width) the logit that each cell is alive in the next generation.
        """
        height, width = cells.shape[-2:]
        if height * width > MAX_GRID_CELLS:
            raise InputError(f"cells must have at most {MAX_GRID_CELLS:,} cells in a grid, got {height} × {width}")
        grids = cells.reshape(-1, height, width).cpu().numpy().astype(np.uint8)
        logits = [self._run_packed(self._pack_grid(grid)) for grid in grids]
        return torch.stack(logits).view(cells.shape)

    def compute_packed_logits(self, neighbourhood_indices: NDArray[np.intp]) -> Tensor:
        """Classify neighbourhoods, with up to 128 packed into each sequence.

        Args:
            neighbourhood_indices: (count,) indices in [0, 512).

        Returns:
            (count,) logits.
        """
        # Lexicographic order puts neighbourhoods with a common prefix in the same sequence.
        order = np.lexsort(NEIGHBOURHOOD_CELLS[neighbourhood_indices].T[::-1])
        chunk_count = math.ceil(len(neighbourhood_indices) / _NEIGHBOURHOODS_PER_PASS)
        chunks = np.array_split(neighbourhood_indices[order], chunk_count)
        sorted_logits = torch.cat([self._run_chunk(chunk) for chunk in track_progress(chunks, "evaluating")])
        return sorted_logits[torch.tensor(np.argsort(order))]

    def compute_unpacked_logits(self, neighbourhood_indices: NDArray[np.intp]) -> Tensor:
        """Classify neighbourhoods with a full prompt for each: the reference implementation of the `cell` mode.

        Args:
            neighbourhood_indices: (count,) indices in [0, 512).

        Returns:
            (count,) logits.
        """
        count = len(neighbourhood_indices)
        symbols = np.hstack([NEIGHBOURHOOD_CELLS[neighbourhood_indices], np.full((count, 1), prompts.QUERY_SYMBOL)])
        token_ids = np.hstack([np.tile(self._prompt_token_ids, (count, 1)), self._symbol_token_ids[symbols]])
        return self._run_model(token_ids, output_count=1)[:, 0]

    def _pack_grid(self, grid: NDArray[np.uint8]) -> prompts.PackedSequence:
        if self.mode == "published-grid":
            return prompts.pack_published_grid(grid)
        indices = compute_neighbourhood_indices(grid, "wrap").ravel().astype(np.intp)
        return prompts.pack_isolated_cells(indices, use_positions=not self.is_permutation_invariant)

    def _run_chunk(self, indices: NDArray[np.intp]) -> Tensor:
        if self.mode != "cell":
            sequence = prompts.pack_isolated_cells(indices, use_positions=not self.is_permutation_invariant)
            return self._run_packed(sequence)
        if self._supports_packing:
            return self._run_packed(prompts.pack_prefix_tree(indices))
        return self.compute_unpacked_logits(indices)

    @cached_property
    @torch.no_grad()
    def _supports_packing(self) -> bool:
        """False for recurrent models, and for models that derive positions from the order of the tokens."""
        probe_indices = np.array([5, NEIGHBOURHOOD_COUNT - 2])
        try:
            with torch.autocast(self.model.device.type, enabled=False):
                packed_logits = self._run_packed(prompts.pack_prefix_tree(probe_indices))
                return torch.allclose(packed_logits, self.compute_unpacked_logits(probe_indices), atol=1e-3)
        except RuntimeError, TypeError, ValueError, IndexError:
            return False

    def _run_packed(self, sequence: prompts.PackedSequence) -> Tensor:
        """Prepend the prompt, with causal attention, and return the (output_count,) logits."""
        prompt_length = len(self._prompt_token_ids)
        token_ids = np.concatenate([self._prompt_token_ids, self._symbol_token_ids[sequence.symbols]])
        position_ids = torch.tensor(np.concatenate([np.arange(prompt_length), prompt_length + sequence.positions]))

        can_attend = np.tri(len(token_ids), dtype=np.bool_)
        can_attend[prompt_length:, prompt_length:] = sequence.attention_mask
        additive_mask = torch.zeros(can_attend.shape, dtype=self.model.dtype)
        additive_mask.masked_fill_(torch.tensor(~can_attend), -torch.inf)

        logits = self._run_model(
            token_ids[None],
            sequence.output_count,
            attention_mask=additive_mask[None, None],
            position_ids=position_ids[None],
        )
        return logits[0]

    def _run_model(self, token_ids: NDArray[np.intp], output_count: int, **extra_inputs: Tensor) -> Tensor:
        """Map tokens (batch, length) to logit("1") − logit("0") at the last positions, (batch, output_count)."""
        inputs = {"input_ids": torch.tensor(token_ids), **extra_inputs}
        inputs = {name: tensor.to(self.model.device) for name, tensor in inputs.items()}
        output = self.model(**inputs, use_cache=False, logits_to_keep=output_count)
        digit_logits: Tensor = output.logits[:, -output_count:].to(self.model.dtype)  # (batch, output_count, 2)
        return digit_logits[..., 1] - digit_logits[..., 0]

    @property
    def parameter_count(self) -> int:
        """The number of parameters in the adapter."""
        return sum(weight.numel() for weight in self.state_dict().values())

    def state_dict(self, *_args: Any, **_kwargs: Any) -> dict[str, Any]:  # type: ignore[override]
        """Return the adapter's weights only."""
        return {name: weight.detach() for name, weight in self.model.named_parameters() if weight.requires_grad}

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        """Load the adapter's weights, and leave the base model's unchanged. `strict` and `assign` are ignored."""
        return self.model.load_state_dict(state_dict, strict=False)

    def save_adapter(self, output_directory: Path) -> None:
        """Save the adapter in the format that `peft.PeftModel.from_pretrained` reads.

        Args:
            output_directory: The directory in which to write `adapter_config.json` and `adapter_model.safetensors`.
        """
        with tempfile.TemporaryDirectory() as temporary_directory:
            self.model.save_pretrained(temporary_directory, save_embedding_layers=False)
            for name in ADAPTER_FILES:
                write_atomic(output_directory / name, Path(temporary_directory, name).read_bytes())
