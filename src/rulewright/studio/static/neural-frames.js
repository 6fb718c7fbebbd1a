// Views that play an automaton frame by frame. Values are Float32Arrays of shape (height, width, channelCount).
import { Automaton, addToChannel, getChannel } from "./automaton.js";
import {
  applyColormap,
  createDrawingSurface,
  createGridCanvas,
  createKeyboardHint,
  createLegend,
  paintGrid,
  rasterizeSegment,
} from "./canvas.js";
import { createButton, createElement, createFigure, createPlaybackControls, createToolbar } from "./dom.js";
import { clamp, createRange, decodeFloats, formatCount } from "./numeric.js";

const FRAME_INTERVAL_MS = 50;
const MAX_SHOWN_CHANNELS = 6;
const BRUSH_RADIUS = 3; // In cells.

/**
 * Creates the view of a model of dynamics, whose values are the normalised fields.
 * @param {object} model The result of `serialize_neural_model` in Python.
 * @returns {HTMLElement}
 */
export function createDynamicsView(model) {
  const { width, channelCount, stepsPerFrame, rowTerms, columnTerms, zeroLevels } = model;
  const automaton = new Automaton(model.automaton, columnTerms.length, rowTerms.length);

  /** Boundaries are linear in the data's own units, so the terms are summed relative to its zero. */
  function readPaddedCell(values, paddedRow, paddedColumn, field) {
    let sum = zeroLevels[field];
    for (const [row, rowWeight] of rowTerms[paddedRow]) {
      for (const [column, columnWeight] of columnTerms[paddedColumn]) {
        sum += rowWeight * columnWeight * (values[(row * width + column) * channelCount + field] - zeroLevels[field]);
      }
    }
    return sum;
  }

  function computeNextFrame(values) {
    const state = automaton.createEmptyState();
    for (let cellIndex = 0; cellIndex < automaton.width * automaton.height; cellIndex++) {
      const paddedRow = Math.floor(cellIndex / automaton.width);
      for (let field = 0; field < channelCount; field++) {
        const value = readPaddedCell(values, paddedRow, cellIndex % automaton.width, field);
        for (let copy = 0; copy < model.copyCount; copy++) {
          addToChannel(state, cellIndex, copy * model.copyStride + field, value);
        }
      }
    }
    automaton.writeState(state);
    for (let step = 0; step < stepsPerFrame; step++) automaton.runStep();
    const finalState = automaton.readState();
    return values.map((_, index) => {
      const field = index % channelCount;
      const cellIndex = Math.floor(index / channelCount);
      const paddedRow = Math.floor(cellIndex / width) + stepsPerFrame;
      const paddedIndex = paddedRow * automaton.width + (cellIndex % width) + stepsPerFrame;
      return clamp(getChannel(finalState, paddedIndex, field), model.lowerBounds[field], model.upperBounds[field]);
    });
  }

  function getColour(value, field) {
    const span = Math.max(model.maxima[field] - model.minima[field], 1);
    return applyColormap((2 * (value - model.minima[field])) / span - 1);
  }

  const brushValues = model.maxima.slice(0, model.shownChannelCount);
  const instruction = "Drag to raise a channel.";
  const legendLabels = ["low", "medium", "high"];
  return createPlayer(model, { computeNextFrame, getColour, brushValues, instruction, legendLabels });
}

/**
 * Creates the view of a model from `neural.learn`, whose values are the whole state.
 * @param {object} model The result of `serialize_neural_model` in Python.
 * @returns {HTMLElement}
 */
export function createStatesView(model) {
  const { channelCount } = model;
  const automaton = new Automaton(model.automaton, model.width, model.height);

  function computeNextFrame(values) {
    automaton.writeChannels(values, channelCount);
    automaton.runStep();
    const state = automaton.readState();
    return values.map((_, index) => getChannel(state, Math.floor(index / channelCount), index % channelCount));
  }

  const brushValues = new Array(channelCount).fill(1);
  const instruction = "Drag to set a channel to 1.";
  const legendLabels = ["−1", "0", "1"];
  return createPlayer(model, { computeNextFrame, getColour: applyColormap, brushValues, instruction, legendLabels });
}

/** Shows one panel for each of `brushValues`, the value that a stroke on that panel moves its channel towards. */
function createPlayer(model, { computeNextFrame, getColour, brushValues, instruction, legendLabels }) {
  const { width, height, channelCount } = model;
  const shownChannels = createRange(Math.min(brushValues.length, MAX_SHOWN_CHANNELS));
  const canvases = shownChannels.map((channel) => createGridCanvas(`Channel ${channel}`));
  const status = createElement("p");
  let values;
  let frameNumber;

  function renderFrame() {
    canvases.forEach((canvas, channel) => {
      paintGrid(canvas, width, height, (cellIndex) => getColour(values[cellIndex * channelCount + channel], channel));
    });
    status.textContent = `Frame ${formatCount(frameNumber)}. ${instruction}`;
  }

  function resetToExample() {
    values = decodeFloats(model.example);
    frameNumber = 0;
    renderFrame();
  }

  function advanceFrame() {
    values = computeNextFrame(values);
    frameNumber++;
    renderFrame();
  }

  // The brush is a Gaussian, because a model of smooth data has never seen a sharp edge.
  function paintSegment(channel, start, end) {
    for (const centre of rasterizeSegment(start, end, width, height)) {
      for (let cellIndex = 0; cellIndex < width * height; cellIndex++) {
        const distance = Math.hypot((cellIndex % width) - centre.column, Math.floor(cellIndex / width) - centre.row);
        const index = cellIndex * channelCount + channel;
        values[index] += Math.exp(-((distance / BRUSH_RADIUS) ** 2)) * (brushValues[channel] - values[index]);
      }
    }
    renderFrame();
  }

  const figures = canvases.map((canvas, channel) => {
    const onSegment = (start, end) => paintSegment(channel, start, end);
    return createFigure(`Channel ${channel}`, createDrawingSurface(canvas, { onSegment }));
  });
  const playback = createPlaybackControls(advanceFrame, FRAME_INTERVAL_MS);
  const toolbar = createToolbar(playback.buttons, createButton("Restart", resetToExample));
  const legend = createLegend(legendLabels.map((label, index) => [applyColormap(index - 1), label]));
  const panels = createElement(".panels", {}, figures);
  const view = createElement(".neural", {}, panels, legend, createKeyboardHint(), status, toolbar);

  resetToExample();
  playback.autoplay();
  return Object.assign(view, { resetToExample, advanceFrame, getValues: () => values });
}
