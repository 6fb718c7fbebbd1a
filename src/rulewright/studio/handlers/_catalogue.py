"""The endpoints that all pages share: the lists of models and datasets, single models, and the recorded results."""

import base64

from rulewright.studio._export import render_model_page
from rulewright.studio._model_store import make_file_stem
from rulewright.studio._payload import Payload
from rulewright.studio._registry import ModelRegistry
from rulewright.studio._request import ApiRequest
from rulewright.studio._serialize_results import serialize_results


def get_catalogue(registry: ModelRegistry, _request: ApiRequest) -> Payload:
    return {"models": registry.titles, "datasets": list(registry.dataset_sources)}


def get_model(registry: ModelRegistry, request: ApiRequest) -> Payload:
    return registry.load_payload(request.get_field("model", str))


def download_model(registry: ModelRegistry, request: ApiRequest) -> Payload:
    """Return a model as a model file or as a standalone web page, in base64."""
    key = request.get_field("model", str)
    file_format = request.get_choice("format", ("safetensors", "html"))
    path = registry.get_model_path(key)
    content = render_model_page(path).encode() if file_format == "html" else path.read_bytes()
    file_stem = key if registry.is_bundled(key) else make_file_stem(registry.get_title(key))
    return {"fileName": f"{file_stem}.{file_format}", "content": base64.b64encode(content).decode()}


def delete_model(registry: ModelRegistry, request: ApiRequest) -> Payload:
    registry.delete_trained_model(request.get_field("model", str))
    return {}


def get_results(_registry: ModelRegistry, _request: ApiRequest) -> Payload:
    return serialize_results()
