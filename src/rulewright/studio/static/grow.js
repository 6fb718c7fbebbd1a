// The view of a growing automaton: an image grows from one seed cell, and regenerates where the user erases it.
import { Automaton, addToChannel } from "./automaton.js";
import { createDrawingSurface, createGridCanvas, createKeyboardHint, paintGrid, rasterizeSegment } from "./canvas.js";
import { createButton, createElement, createFigure, createPlaybackControls, createToolbar } from "./dom.js";
import { clamp, formatCount } from "./numeric.js";
import { CHANNEL_COUNT } from "./shaders.js";

const ALPHA_CHANNEL = 3;
const MIN_ALPHA = 1e-3; // Avoids division by zero for transparent cells.
const STEP_INTERVAL_MS = 12;

/**
 * Creates the view and starts playback, unless the user prefers reduced motion.
 * @param {{automaton: object, width: number, height: number, seedIndex: number}} model
 * @returns {HTMLElement & {automaton: Automaton, resetToSeed: () => void}}
 */
export function createView(model) {
  const { width, height } = model;
  const automaton = new Automaton(model.automaton, width, height);
  const canvas = createGridCanvas("The growing image");
  const caption = createElement("span");

  function renderState() {
    const [premultipliedRgba] = automaton.readState([0]);
    paintGrid(canvas, width, height, (cellIndex) => {
      const offset = 4 * cellIndex;
      const alpha = clamp(premultipliedRgba[offset + ALPHA_CHANNEL], MIN_ALPHA, 1);
      const rgb = [0, 1, 2].map((channel) => (255 * premultipliedRgba[offset + channel]) / alpha);
      return [...rgb, 255 * alpha];
    });
    caption.textContent = `Step ${formatCount(automaton.stepCount)}. Drag across the image to erase cells.`;
  }

  function resetToSeed() {
    const state = automaton.createEmptyState();
    for (let channel = ALPHA_CHANNEL; channel < CHANNEL_COUNT; channel++) {
      addToChannel(state, model.seedIndex, channel, 1);
    }
    automaton.stepCount = 0;
    automaton.writeState(state);
    renderState();
  }

  function eraseSegment(start, end) {
    const state = automaton.readState();
    const brushRadius = Math.max(width, height) / 12;
    for (const centre of rasterizeSegment(start, end, width, height)) {
      for (let cellIndex = 0; cellIndex < width * height; cellIndex++) {
        const distance = Math.hypot((cellIndex % width) - centre.column, Math.floor(cellIndex / width) - centre.row);
        if (distance > brushRadius) continue;
        for (const plane of state) plane.fill(0, 4 * cellIndex, 4 * cellIndex + 4);
      }
    }
    automaton.writeState(state);
    renderState();
  }

  const playback = createPlaybackControls(() => {
    automaton.runStep();
    renderState();
  }, STEP_INTERVAL_MS);
  const restartButton = createButton("Restart", () => {
    automaton.randomKey = Math.floor(Math.random() * 2 ** 31);
    resetToSeed();
  });
  const figure = createFigure(caption, createDrawingSurface(canvas, { onSegment: eraseSegment }));
  const view = createElement(".grow", {}, figure, createToolbar(playback.buttons, restartButton), createKeyboardHint());

  resetToSeed();
  playback.autoplay();
  return Object.assign(view, { automaton, resetToSeed });
}
