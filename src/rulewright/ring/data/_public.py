"""The registry of public datasets.

MNIST is by LeCun, Cortes and Burges; Fashion-MNIST by Xiao, Rasul and Vollgraf; CIFAR-10 by Krizhevsky.
"""

from dataclasses import replace
from typing import NamedTuple

from rulewright.ring.data._dataset import ImageDataset, LabelledImages

_IDX_FILE_NAMES = (
    "train-images-idx3-ubyte.gz",
    "train-labels-idx1-ubyte.gz",
    "t10k-images-idx3-ubyte.gz",
    "t10k-labels-idx1-ubyte.gz",
)


class PublicDataset(NamedTuple):
    """Where to download a dataset and how to recognise it.

    The digests are those of `LabelledImages.compute_digest`, so they do not depend on file names or compression.
    """

    base_url: str
    file_names: tuple[str, ...]
    train_digest: str
    test_digest: str
    preprocessing_style: str
    classes: tuple[str, ...]


PUBLIC_DATASETS = {
    "mnist": PublicDataset(
        # The authors' page no longer serves the files. This is the Common Visual Data Foundation's mirror.
        base_url="https://storage.googleapis.com/cvdf-datasets/mnist/",
        file_names=_IDX_FILE_NAMES,
        train_digest="edc0d1098aa497be14ace79ddd5171e5",
        test_digest="c3f9adf9c66efb572b1f9326c3a511b4",
        preprocessing_style="digit",
        classes=tuple("0123456789"),
    ),
    "fashion-mnist": PublicDataset(
        base_url="https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        file_names=_IDX_FILE_NAMES,
        train_digest="16d82e2b505296aa2b78bd5ea0992634",
        test_digest="9f1ec356a747bfe4ebab3cfb722d3694",
        preprocessing_style="object",
        classes=("t-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle-boot"),
    ),
    "cifar-10": PublicDataset(
        base_url="https://www.cs.toronto.edu/~kriz/",
        file_names=("cifar-10-binary.tar.gz",),
        train_digest="f912919bdea371136f1aa4feed6beeca",
        test_digest="8193b3fbce55bec361cd1b8fd4880cb1",
        preprocessing_style="whole",
        classes=("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"),
    ),
}


def add_public_metadata(dataset: ImageDataset) -> ImageDataset:
    """If each split of `dataset` matches a public dataset, fill in its name, class names and preprocessing style."""
    train_digest = _compute_optional_digest(dataset.train)
    test_digest = _compute_optional_digest(dataset.test)
    for name, public in PUBLIC_DATASETS.items():
        if train_digest in (None, public.train_digest) and test_digest in (None, public.test_digest):
            preprocessor = replace(dataset.preprocessor, style=public.preprocessing_style)
            return replace(dataset, name=name, classes=list(public.classes), preprocessor=preprocessor)
    return dataset


def _compute_optional_digest(split: LabelledImages | None) -> str | None:
    return None if split is None else split.compute_digest()
