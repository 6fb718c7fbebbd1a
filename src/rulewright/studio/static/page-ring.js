// The Ring page. It adds model selection, dataset samples and the Python preprocessor to the view in ring.js.
import { createCancellableAction } from "./actions.js";
import { encodeFile, fetchResult } from "./api.js";
import { createButton, createElement, createErrorBanner, createLabel, createSelect } from "./dom.js";
import { createModelPicker } from "./model-picker.js";
import { decodeBytes } from "./numeric.js";
import { createView } from "./ring.js";

export const INTRODUCTION =
  "Draw on the pad, or drop an image. It is placed at the centre of a grid whose cells read only their neighbours. " +
  "A wave spreads out, and the circle that lights up is the predicted class.";

const DEFAULT_MODEL_KEY = "ring-mnist";

let currentView; // Its input outlives a change of model or page.

/**
 * Creates the page with the selected model classifying the latest input, or an example.
 * @param {{models: object, datasets: string[]}} catalogue The result of the `catalogue` endpoint.
 * @returns {Promise<HTMLElement>}
 */
export async function createPage({ models, datasets }) {
  const errorBanner = createErrorBanner();
  const viewContainer = createElement("div");
  const datasetSelect = createSelect("dataset", datasets);
  const viewsByModelKey = {}; // Cached, since each view compiles a shader.

  const loadModel = createCancellableAction(errorBanner, async (signal, modelKey) => {
    viewContainer.replaceChildren(createElement("p.note", {}, "Loading…"));
    try {
      viewsByModelKey[modelKey] ??= createView(await fetchResult("model", { model: modelKey }, signal), {
        preprocessInput: (input, inputSignal) => preprocessOnServer(modelKey, input, inputSignal),
      });
    } catch (error) {
      if (!signal.aborted) viewContainer.replaceChildren();
      throw error;
    }
    const previousInput = currentView?.getInput();
    currentView = viewsByModelKey[modelKey];
    viewContainer.replaceChildren(currentView);
    if (previousInput) currentView.setInput(previousInput);
    const trainingDataset = datasets.findLast((dataset) => modelKey.startsWith(`ring-${dataset}`));
    if (trainingDataset) datasetSelect.value = trainingDataset;
  });

  function showRandomSample() {
    currentView?.setInput({ sample: { dataset: datasetSelect.value, index: Math.floor(Math.random() * 2 ** 31) } });
  }

  const sampleControls = [createLabel("Dataset", datasetSelect), createButton("Random sample", showRandomSample)];
  const picker = createModelPicker("ring", models, {
    defaultKey: DEFAULT_MODEL_KEY,
    onChange: loadModel,
    extraControls: datasets.length > 0 ? sampleControls : [],
  });

  await loadModel(picker.select.value);
  return createElement("div", {}, picker, errorBanner, viewContainer);
}

async function preprocessOnServer(model, { file, sample }, signal) {
  if (sample) {
    const { image, label } = await fetchResult("ring/sample", { model, ...sample }, signal);
    return { image: decodeBytes(image), caption: `Its label is ${label}.` };
  }
  const body = { model, file: await encodeFile(file), fileName: file.name };
  const { image } = await fetchResult("ring/preprocess", body, signal);
  return { image: decodeBytes(image) };
}
