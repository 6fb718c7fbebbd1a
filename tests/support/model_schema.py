"""Summarizing a model file's tensor names, for snapshot tests."""


def list_layer_names(model_file):
    """Return the stored tensor names in order, with each layer's `.weight` and `.bias` merged into the layer's name."""
    names = (name.removesuffix(".weight").removesuffix(".bias") for name in model_file.weights)
    return list(dict.fromkeys(names))
