"""The ring classifier: a neural automaton that classifies an image by activating one of the circles around it."""

lazy from rulewright.ring._baselines import BaselineScore, train_baselines
lazy from rulewright.ring._calibration import LOGIT_SCALE
lazy from rulewright.ring._estimator import RingClassifier
lazy from rulewright.ring._evaluate import Evaluation, evaluate, prepare_evaluation_set
lazy from rulewright.ring._model import Classifier, load
lazy from rulewright.ring._predict import (
    Prediction,
    adapt_images,
    calibrate,
    classify,
    interpret_probabilities,
    predict_probabilities,
    preprocess_images,
)
lazy from rulewright.ring._preprocessing import Preprocessor
lazy from rulewright.ring._recipe import PRESETS, Recipe, get_default_recipe
lazy from rulewright.ring._render import MAX_ANIMATED_IMAGES, film
lazy from rulewright.ring._stored import Predictor, StoredClassifier, load_stored
lazy from rulewright.ring._task import ANIMATION_FILE_NAME
lazy from rulewright.ring._teacher import train_teacher
lazy from rulewright.ring._train import TrainingResult, learn
lazy from rulewright.ring.data import ImageDataset, LabelledImages, list_cached_datasets, read_data

__all__ = [
    "ANIMATION_FILE_NAME",
    "LOGIT_SCALE",
    "MAX_ANIMATED_IMAGES",
    "PRESETS",
    "BaselineScore",
    "Classifier",
    "Evaluation",
    "ImageDataset",
    "LabelledImages",
    "Prediction",
    "Predictor",
    "Preprocessor",
    "Recipe",
    "RingClassifier",
    "StoredClassifier",
    "TrainingResult",
    "adapt_images",
    "calibrate",
    "classify",
    "evaluate",
    "film",
    "get_default_recipe",
    "interpret_probabilities",
    "learn",
    "list_cached_datasets",
    "load",
    "load_stored",
    "predict_probabilities",
    "prepare_evaluation_set",
    "preprocess_images",
    "read_data",
    "train_baselines",
    "train_teacher",
]
