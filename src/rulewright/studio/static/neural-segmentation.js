// The view of a segmenter: an image beside its labels. Inputs are normalised, of shape (height, width, channelCount).
import { Automaton, getChannel } from "./automaton.js";
import { createGridCanvas, paintGrid } from "./canvas.js";
import { createButton, createElement, createErrorBanner, createFigure, createToolbar } from "./dom.js";
import { createFilePicker } from "./files.js";
import { clamp, createRange, decodeFloats } from "./numeric.js";

const STEP_INTERVAL_MS = 80;
const MAX_GRID_SIDE = 1024;
const OVERLAY_OPACITY = 0.55;
const DISPLAY_RANGE = 2.5; // Standard deviations on either side of the mean.
const LUMA_WEIGHTS = [0.299, 0.587, 0.114];

/**
 * @param {object} model The result of `serialize_neural_model` in Python.
 * @returns {HTMLElement}
 */
export function createSegmentationView(model) {
  const { channelCount, classColours } = model;
  const imageCanvas = createGridCanvas("The image");
  const labelCanvas = createGridCanvas("The image with its labels");
  const caption = createElement("span");
  const banner = createErrorBanner();
  let automaton;
  let image;
  let labels;
  let timer;

  function getImageColour(cellIndex) {
    return [0, 1, 2].map((component) => {
      const value = image.inputs[cellIndex * channelCount + (channelCount === 3 ? component : 0)];
      return 255 * clamp(0.5 + value / (2 * DISPLAY_RANGE), 0, 1);
    });
  }

  function getOverlayColour(cellIndex) {
    const colour = getImageColour(cellIndex);
    if (labels[cellIndex] === 0) return colour;
    const classColour = classColours[(labels[cellIndex] - 1) % classColours.length];
    return colour.map((component, index) => component + OVERLAY_OPACITY * (classColour[index] - component));
  }

  function runStep() {
    automaton.runStep();
    const state = automaton.readState();
    const classIndices = createRange(model.classCount);
    labels = new Uint8Array(image.width * image.height).map((_, cellIndex) => {
      const logits = classIndices.map((label) => getChannel(state, cellIndex, channelCount + label));
      return logits.indexOf(Math.max(...logits));
    });
    paintGrid(labelCanvas, image.width, image.height, getOverlayColour);
    caption.textContent = `Step ${automaton.stepCount} of ${model.steps}`;
    if (automaton.stepCount < model.steps) timer = setTimeout(runStep, STEP_INTERVAL_MS);
  }

  function segmentImage(nextImage) {
    clearTimeout(timer);
    image = nextImage;
    if (automaton?.width !== image.width || automaton?.height !== image.height) {
      automaton = new Automaton(model.automaton, image.width, image.height);
    }
    automaton.stepCount = 0;
    automaton.writeChannels(image.inputs, channelCount);
    paintGrid(imageCanvas, image.width, image.height, getImageColour);
    runStep();
  }

  const panels = createElement(".panels", {}, createFigure("Image", imageCanvas), createFigure(caption, labelCanvas));
  const view = createElement(".neural", {}, panels);
  const openImage = banner.catchErrors(async (file) => segmentImage(await readImage(model, file)));
  const replayButton = createButton("Replay", () => segmentImage(image));
  view.append(createToolbar(createFilePicker("Open an image", openImage), replayButton), banner);

  segmentImage({ inputs: decodeFloats(model.example), width: model.width, height: model.height });
  return Object.assign(view, { getLabels: () => labels });
}

/** Shrinks and normalises an image file as `Segmenter.prepare_input` does in Python. */
async function readImage({ channelCount, downscale, means, scales }, file) {
  if (![1, 3].includes(channelCount) || means.some((mean) => mean < 0 || mean > 1)) {
    throw new Error("This model was not trained on ordinary images, so a page cannot read its inputs.");
  }
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error("The file is not an image that this browser can decode.");
  });
  const width = Math.ceil(bitmap.width / downscale);
  const height = Math.ceil(bitmap.height / downscale);
  if (Math.max(width, height) > MAX_GRID_SIDE) {
    const maxSide = MAX_GRID_SIDE * downscale;
    throw new Error(`Sides must be at most ${maxSide} pixels, got ${bitmap.width} × ${bitmap.height}.`);
  }
  const context = new OffscreenCanvas(width, height).getContext("2d");
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, width, height);
  const pixels = context.getImageData(0, 0, width, height).data;
  const inputs = new Float32Array(width * height * channelCount).map((_, index) => {
    const channel = index % channelCount;
    const offset = 4 * Math.floor(index / channelCount);
    const level =
      channelCount === 3
        ? pixels[offset + channel]
        : LUMA_WEIGHTS.reduce((sum, weight, component) => sum + weight * pixels[offset + component], 0);
    return (level / 255 - means[channel]) / scales[channel];
  });
  return { inputs, width, height };
}
