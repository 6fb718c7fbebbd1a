"""Image datasets: three public datasets, directories in their file formats, and one subdirectory per class."""

from rulewright.ring.data._dataset import ImageDataset, LabelledImages
from rulewright.ring.data._download import list_cached_datasets
from rulewright.ring.data._loader import read_data

__all__ = ["ImageDataset", "LabelledImages", "list_cached_datasets", "read_data"]
