"""Shared values and a tiny language model for the tests of the Life networks."""

import torch
lazy import transformers
lazy from tokenizers import Tokenizer, models, pre_tokenizers

# The size of each small architecture when it is trained on B3/S23.
PARAMETER_COUNTS = {"mlp": 1442, "bert": 3490, "stencil": 3329, "smallest": 9}


def save_tiny_language_model(directory, config=None, vocabulary=("?", "0", "1", "=", "live", "dead")):
    """Save a randomly initialized model, by default a Llama, with a word-level tokenizer. Returns its `base` name."""
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(vocabulary)}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(directory)

    config = config or transformers.LlamaConfig(
        vocab_size=8,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=3,
        num_attention_heads=4,
        initializer_range=0.3,
    )
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(directory)
    return str(directory)
