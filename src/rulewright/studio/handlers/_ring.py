"""The endpoints of the Ring page. Both return an image that is preprocessed for the requested model."""

import threading

import numpy as np

from rulewright import ring
from rulewright.studio._payload import Payload, encode_array
from rulewright.studio._registry import ModelRegistry
from rulewright.studio._request import ApiRequest

_decoding_lock = threading.Lock()  # A large image takes hundreds of megabytes to decode.


def preprocess_upload(registry: ModelRegistry, request: ApiRequest) -> Payload:
    classifier = registry.load_classifier(request.get_field("model", str))
    with _decoding_lock, request.open_upload() as path:
        images = ring.preprocess_images(classifier, [path])
    return {"image": encode_array(images[0], np.uint8)}


def sample_image(registry: ModelRegistry, request: ApiRequest) -> Payload:
    """Return an image of a dataset's evaluation set, with the name of its class. `index` wraps around."""
    class_names, samples = registry.load_evaluation_set(request.get_field("dataset", str))
    classifier = registry.load_classifier(request.get_field("model", str))
    batch = samples[np.array([request.get_field("index", int) % len(samples)])]
    images = ring.adapt_images(classifier, batch.images)
    return {"image": encode_array(images[0], np.uint8), "label": class_names[batch.labels[0]]}
