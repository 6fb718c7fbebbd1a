"""Learning an automaton that labels each pixel of an image, from images and masks."""

from rulewright.neural.segmentation._segmenter import SEGMENTATION_KIND, Segmenter
lazy from rulewright.neural.segmentation._pairing import find_image_files, has_mask_directory
lazy from rulewright.neural.segmentation._render import CLASS_COLOURS, write_segmentation_animation
lazy from rulewright.neural.segmentation._train import SegmentationResult, learn_segmentation

__all__ = [
    "CLASS_COLOURS",
    "SEGMENTATION_KIND",
    "SegmentationResult",
    "Segmenter",
    "find_image_files",
    "has_mask_directory",
    "learn_segmentation",
    "write_segmentation_animation",
]
