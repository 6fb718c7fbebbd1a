// The view of the ring classifier: its input, the automaton's state at any step, and the prediction.
import { createCancellableAction } from "./actions.js";
import { getChannel } from "./automaton.js";
import { applyColormap, createColourKey, createGridCanvas, createKeyboardHint, paintGrid } from "./canvas.js";
import {
  createButton,
  createElement,
  createErrorBanner,
  createFigure,
  createLabel,
  createSelect,
  createSlider,
  createToolbar,
} from "./dom.js";
import { createFilePicker } from "./files.js";
import { createRange } from "./numeric.js";
import { preprocessImageFile } from "./preprocessing.js";
import { CIRCLE_MASK_CHANNEL, Classifier, OUTPUT_CHANNEL } from "./ring-classifier.js";
import { createReadout } from "./ring-readout.js";
import { CHANNEL_COUNT } from "./shaders.js";
import { createSketchpad, getExampleSegments, preprocessDrawing } from "./sketchpad.js";

const MAX_HORIZON_MULTIPLE = 5; // The step slider ends at this multiple of the training horizon.
const STEP_DURATION_MS = 14;
const MAX_FRAME_MS = 100; // With software WebGL, a longer frame would delay the user's strokes.

/**
 * @typedef {object} RingInput Has one of `segments`, `file` and `sample`.
 * @property {import("./sketchpad.js").Segment[]} [segments] A drawing, which may be empty.
 * @property {boolean} [isExample] Whether the user's first stroke replaces the drawing.
 * @property {File} [file]
 * @property {object} [sample] Identifies an image of a dataset to `preprocessInput`.
 */

/**
 * Creates the view, and classifies an example drawing if there is one for the model's classes.
 * @param {object} model The result of `serialize_classifier` in Python.
 * @param {object} [settings]
 * @param {(input: RingInput, signal: AbortSignal) => Promise<{image: Uint8Array, caption?: string}>}
 *   [settings.preprocessInput] Converts a file or a sample to the model's input. The default works in the browser.
 * @returns {HTMLElement & {getInput: () => ?RingInput, setInput: (input: RingInput) => Promise<void>}}
 *   `getInput` returns null until the user has given an input.
 */
export function createView(model, { preprocessInput = createBrowserPreprocessor(model) } = {}) {
  const { gridSize, horizon, preprocessing } = model;
  const maxStep = MAX_HORIZON_MULTIPLE * horizon;
  const classifier = new Classifier(model);
  const canvas = createGridCanvas("The automaton's state");
  const colourKey = createColourKey();
  const readout = createReadout(model);
  const inputCaption = createElement("span");
  const errorBanner = createErrorBanner();
  let currentInput;
  let stateHistory = []; // Empty while there is nothing to classify.
  let displayedStep = 0;
  let latestAnimationId = 0; // Incrementing it cancels the running animation.

  /** The output has a fixed scale. A hidden channel's scale follows its values, which have no natural range. */
  function renderChannel(state) {
    const channel = Number(channelSelect.value);
    const values = createRange(gridSize ** 2).map((cellIndex) => getChannel(state, cellIndex, channel));
    const maxMagnitude = values.reduce((maximum, value) => Math.max(maximum, Math.abs(value)), 0);
    const scale = channel === OUTPUT_CHANNEL ? 1 : maxMagnitude || 1;
    paintGrid(canvas, gridSize, gridSize, (cellIndex) => applyColormap(values[cellIndex] / scale));
    colourKey.setScale(scale, { includesWhite: channel === OUTPUT_CHANNEL });
  }

  function computeStates(lastStep, deadline = Infinity) {
    while (stateHistory.length <= lastStep && performance.now() < deadline) {
      classifier.automaton.runStep();
      stateHistory.push(classifier.automaton.readState());
    }
  }

  function showStep(step) {
    if (stateHistory.length === 0) return;
    computeStates(step);
    displayedStep = step;
    stepSlider.setValue(step);
    renderChannel(stateHistory[step]);
    readout.showMeans(classifier.computeCircleMeans(stateHistory[step]), step);
  }

  /** Follows the clock, so that a slow machine skips frames. */
  async function animateSteps(firstStep, lastStep) {
    const animationId = ++latestAnimationId;
    showStep(firstStep);
    await new Promise(requestAnimationFrame);
    const startTime = performance.now();
    while (animationId === latestAnimationId && displayedStep < lastStep && view.isConnected) {
      const elapsedSteps = Math.floor((performance.now() - startTime) / STEP_DURATION_MS);
      const targetStep = Math.min(lastStep, firstStep + 1 + elapsedSteps);
      computeStates(targetStep, performance.now() + MAX_FRAME_MS);
      showStep(Math.min(targetStep, stateHistory.length - 1));
      await new Promise(requestAnimationFrame);
    }
  }

  function seekToStep(step) {
    latestAnimationId++;
    showStep(step);
  }

  function clearPrediction(message) {
    latestAnimationId++;
    stateHistory = [];
    stepControls.disabled = true;
    stepSlider.setValue(0);
    renderChannel(classifier.automaton.createEmptyState());
    readout.showMessage(message);
  }

  function classifyImage(image) {
    classifier.loadImage(image);
    stateHistory = [classifier.automaton.readState()];
    stepControls.disabled = false;
    return animateSteps(0, horizon);
  }

  function classifyDrawing({ segments, isExample }) {
    sketchpad.showDrawing(segments, { isExample });
    inputCaption.textContent = "Draw here, or drop an image.";
    if (segments.length === 0) return clearPrediction("The pad is empty.");
    if (isExample) inputCaption.textContent = "An example. Draw over it, or drop an image.";
    return classifyImage(preprocessDrawing(segments, preprocessing));
  }

  const setInput = createCancellableAction(errorBanner, async (signal, input) => {
    if (input.segments) {
      currentInput = input;
      return classifyDrawing(input);
    }
    // An invalid file must not leave the previous prediction on display, nor discard the previous drawing.
    clearPrediction("No prediction yet.");
    const { image, caption } = await preprocessInput(input, signal);
    signal.throwIfAborted();
    currentInput = input;
    sketchpad.showImage(image);
    inputCaption.textContent = caption ?? "The image, as the model receives it.";
    return classifyImage(image);
  });

  const sketchpad = createSketchpad(preprocessing, {
    onStrokeStart: () => setInput.cancel(),
    onDrawing: (segments) => setInput({ segments }),
  });
  const stepSlider = createSlider("Step", { min: 0, max: maxStep, value: 0, onInput: seekToStep });
  const channelSelect = createSelect("channel", listChannelLabels(model), { onChange: () => showStep(displayedStep) });
  const stepControls = createElement(
    "fieldset.controls",
    {},
    createButton("Replay", () => animateSteps(0, horizon), "primary"),
    createButton(`Run to step ${maxStep}`, () => animateSteps(displayedStep, maxStep)),
    stepSlider,
    createLabel("Show", channelSelect),
  );
  const inputPanel = createElement(
    "div",
    {},
    createFigure(inputCaption, sketchpad),
    createToolbar(
      createButton("Clear", () => setInput({ segments: [] })),
      createFilePicker("Open an image", (file) => setInput({ file })),
    ),
    errorBanner,
    createKeyboardHint(),
  );
  const statePanel = createFigure(
    createElement("span", {}, `${gridSize} × ${gridSize} cells, each with the same rule.`, colourKey),
    createElement(".layered", {}, canvas, readout.overlay),
  );
  const panels = createElement(".panels", {}, inputPanel, statePanel, readout.panel);
  const view = createElement(".ring", {}, panels, stepControls);

  const exampleSegments = getExampleSegments(model.classes, preprocessing);
  setInput({ segments: exampleSegments, isExample: true });
  return Object.assign(view, { getInput: () => (currentInput.isExample ? null : currentInput), setInput });
}

function createBrowserPreprocessor({ preprocessing }) {
  return async ({ file }) => ({ image: await preprocessImageFile(file, preprocessing) });
}

function listChannelLabels({ automaton }) {
  const firstFrozenChannel = CHANNEL_COUNT - automaton.frozenChannelCount;

  function describeChannel(channel) {
    if (channel === OUTPUT_CHANNEL) return "output";
    if (channel < firstFrozenChannel) return "hidden";
    return channel === CIRCLE_MASK_CHANNEL ? "fixed circles" : "fixed image";
  }

  return { ...createRange(CHANNEL_COUNT).map((channel) => `channel ${channel}: ${describeChannel(channel)}`) };
}
