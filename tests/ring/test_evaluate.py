import numpy as np
import torch
from sklearn.datasets import load_digits

from rulewright import ring


def test_predictions_match_float32_across_a_decision_boundary():
    classifier = ring.load("ring-mnist")
    first_image, second_image = ring.preprocess_images(classifier, list(load_digits().images[:2] / 16))
    blends = [weight * first_image + (1 - weight) * second_image for weight in np.linspace(0, 1, 40)]
    images = np.stack(blends).astype(np.uint8)
    with torch.no_grad():
        float32_predictions = classifier(torch.tensor(images)).argmax(1).numpy()

    evaluation = ring.evaluate(classifier, ring.LabelledImages(images, float32_predictions))

    assert len(set(float32_predictions)) > 1
    assert evaluation.accuracy == 1
