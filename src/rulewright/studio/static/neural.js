// The view of a model from `neural train` or `neural.learn`.
import { createDynamicsView, createStatesView } from "./neural-frames.js";
import { createSegmentationView } from "./neural-segmentation.js";

const VIEW_FACTORIES = { dynamics: createDynamicsView, segmentation: createSegmentationView, states: createStatesView };

/**
 * @param {object} model The result of `serialize_neural_model` in Python.
 * @returns {HTMLElement}
 */
export function createView(model) {
  return VIEW_FACTORIES[model.task](model);
}
