// The Grow page: a model selector and training, above the view in grow.js.
import { createCancellableAction } from "./actions.js";
import { encodeFile, fetchResult, streamMessages } from "./api.js";
import { createGridCanvas } from "./canvas.js";
import { createLineChart } from "./chart.js";
import {
  createButton,
  createElement,
  createErrorBanner,
  createFigure,
  createLabel,
  createSelect,
  createToolbar,
} from "./dom.js";
import { createFilePicker } from "./files.js";
import { createView } from "./grow.js";
import { createModelPicker } from "./model-picker.js";
import { decodeBytes, formatCount } from "./numeric.js";
import { createResultCard } from "./solution.js";

export const INTRODUCTION =
  "Every cell runs the same small network. Drag across the image to damage it. Drop an image of your own, such as a " +
  "logo or an emoji, to train a new model on it.";

const PRESETS = {
  small: { size: 24, steps: 1000 },
  medium: { size: 32, steps: 3000 },
  large: { size: 40, steps: 8000 },
};
const BACKGROUND_LABELS = { auto: "automatic", keep: "keep", remove: "remove" };
const MIN_ACCURATE_PSNR = 25; // In dB. Below this, errors are obvious.

/**
 * Creates the page with a model growing.
 * @param {{models: object}} catalogue The result of the `catalogue` endpoint.
 * @returns {Promise<HTMLElement>}
 */
export async function createPage({ models }) {
  const errorBanner = createErrorBanner();
  const modelErrorBanner = createErrorBanner();
  const trainingContainer = createElement("div");
  const viewContainer = createElement("div");
  const presetLabels = Object.entries(PRESETS).map(([name, { size, steps }]) => [
    name,
    `${size} cells, ${formatCount(steps)} steps`,
  ]);
  const presetSelect = createSelect("preset", Object.fromEntries(presetLabels));
  const backgroundSelect = createSelect("background", BACKGROUND_LABELS);
  let imageFile = null;

  const loadModel = createCancellableAction(modelErrorBanner, async (signal) => {
    const model = await fetchResult("model", { model: modelPicker.select.value }, signal);
    viewContainer.replaceChildren(createView(model));
  });

  const trainModel = createCancellableAction(errorBanner, async (signal, file) => {
    const settings = { ...PRESETS[presetSelect.value], background: backgroundSelect.value };
    let monitor = null;
    trainingContainer.replaceChildren();
    try {
      const body = { file: await encodeFile(file), fileName: file.name, ...settings };
      for await (const message of streamMessages("grow/train", body, signal)) {
        if (message.target) {
          imageFile = file;
          retrainButton.hidden = false;
          monitor = createTrainingMonitor(message, settings.steps, errorBanner);
          trainingContainer.replaceChildren(monitor);
          loadModel.cancel();
          viewContainer.replaceChildren(); // The previous model would compete for the processor.
        } else if (message.preview) {
          monitor.showProgress(message);
        } else {
          modelPicker.addModel(message.model);
          trainingContainer.replaceChildren(createResultCard(describeResult(message, settings.steps)));
        }
      }
    } finally {
      monitor?.remove();
      if (page.isConnected && !viewContainer.hasChildNodes()) loadModel();
    }
  });

  function selectModel() {
    trainingContainer.replaceChildren();
    loadModel();
  }

  const modelPicker = createModelPicker("grow", models, { onChange: selectModel });
  const retrainButton = createButton("Train again", () => trainModel(imageFile));
  retrainButton.hidden = true;
  const trainingToolbar = createToolbar(
    createFilePicker("Train on an image", trainModel, { accept: "image/*" }),
    createLabel("Size", presetSelect),
    createLabel("Background", backgroundSelect),
    retrainButton,
  );

  const page = createElement(".grow-page", {}, trainingToolbar, errorBanner, modelPicker, modelErrorBanner);
  page.append(trainingContainer, viewContainer);
  await loadModel();
  return page;
}

/** Shows the target beside what the model grows so far. `showProgress` takes each progress message. */
function createTrainingMonitor({ trainingKey, target }, stepCount, errorBanner) {
  const targetCanvas = createGridCanvas("The target image");
  const previewCanvas = createGridCanvas("What the model grows so far");
  const chartContainer = createElement("div");
  const progressBar = createElement("progress", { max: stepCount, value: 0, "aria-label": "Training progress" });
  const status = createElement("span.training-status", {}, "Starting…");
  const stopButton = createButton(
    "Stop",
    errorBanner.catchErrors(() => fetchResult("grow/stop", { trainingKey })),
  );
  const losses = { name: "loss", xValues: [], yValues: [] };
  let startTime = null;

  function showProgress({ step, loss, preview }) {
    startTime ??= performance.now();
    paintImage(previewCanvas, preview, preview);
    paintImage(targetCanvas, target, preview);
    losses.xValues.push(step);
    losses.yValues.push(loss);
    chartContainer.replaceChildren(
      createLineChart([losses], { xLabel: "training step", yLabel: "Loss", logScale: true }),
    );
    progressBar.value = step;
    stopButton.hidden = step === stepCount;
    status.textContent = describeProgress(step, stepCount, (performance.now() - startTime) / 1000);
  }

  paintImage(targetCanvas, target, target);
  const monitor = createElement(
    ".training",
    {},
    createToolbar(stopButton, progressBar, status),
    createElement(
      ".panels",
      {},
      createFigure("The target.", targetCanvas),
      createFigure("What the model grows so far. At first it overgrows the grid.", previewCanvas),
      chartContainer,
    ),
    createElement("p.note", {}, "Leaving this page stops the training. After 250 steps, the unfinished model is kept."),
  );
  return Object.assign(monitor, { showProgress });
}

/** Paints an RGBA image at the centre of a canvas of the given size. */
function paintImage(canvas, { width, height, pixels }, canvasSize) {
  canvas.width = canvasSize.width;
  canvas.height = canvasSize.height;
  const image = new ImageData(new Uint8ClampedArray(decodeBytes(pixels)), width, height);
  canvas.getContext("2d").putImageData(image, (canvas.width - width) >> 1, (canvas.height - height) >> 1);
}

function describeProgress(step, stepCount, elapsedSeconds) {
  if (step === stepCount) return "Measuring growth and repair…";
  const progress = `Step ${formatCount(step)} of ${formatCount(stepCount)}`;
  if (step === 1) return progress;
  const seconds = (elapsedSeconds * (stepCount - step)) / (step - 1);
  return `${progress}, about ${seconds < 90 ? `${Math.ceil(seconds)} s` : `${Math.round(seconds / 60)} min`} left`;
}

function describeResult({ model, stepCount, score }, requestedStepCount) {
  if (!score) {
    const progress = `step ${formatCount(stepCount)} of ${formatCount(requestedStepCount)}`;
    return { status: "undecided", heading: `Stopped at ${progress}, and saved as “${model.title}”.` };
  }
  const [grown, lasting, healed] = [score.psnr, score.psnr_lasting, score.psnr_healed].map((psnr) => psnr.toFixed(1));
  const summary =
    `Saved as “${model.title}”. Its accuracy (PSNR) is ${grown} dB after growth, ${lasting} dB at step 5,000 and ` +
    `${healed} dB after repairing a cut.`;
  if (Math.min(...Object.values(score)) >= MIN_ACCURATE_PSNR) return { status: "found", heading: summary };
  return {
    status: "undecided",
    heading: `${summary} Errors are obvious below ${MIN_ACCURATE_PSNR} dB; try more steps.`,
  };
}
