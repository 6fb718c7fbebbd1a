// A recording's recovered cells, played beside the run of the rule that was inferred from them.
import { createGridCanvas, createLegend, paintGrid } from "./canvas.js";
import { createElement, createFigure, createPlaybackControls, createSlider, createToolbar } from "./dom.js";
import { decodeBytes, formatCount } from "./numeric.js";

const UNKNOWN_STATE = 255;
const UNKNOWN_COLOUR = [128, 128, 128];
const MISMATCH_COLOUR = [255, 40, 60];
// For an array, which has no colours of its own.
const DEFAULT_STATE_COLOURS = [
  [16, 18, 26],
  [255, 176, 46],
  [70, 150, 255],
  [94, 234, 170],
  [255, 250, 235],
  [170, 110, 255],
  [0, 130, 130],
  [140, 90, 40],
];
const FRAME_INTERVAL_MS = 160;

/**
 * Creates the view and starts playback. A one-dimensional automaton is drawn with time running downward.
 * @param {object} result From the `recording/infer` endpoint. Its cells have the shape (time, height, width).
 * @returns {Promise<HTMLElement>}
 */
export async function createReplayView(result) {
  const { shape, stateCount, isRandom, totalFrameCount } = result;
  const [frameCount, height, width] = shape;
  const cellCount = width * height;
  const isOneDimensional = height === 1;
  const colours = result.colours.length ? result.colours : DEFAULT_STATE_COLOURS.slice(0, stateCount);
  const recorded = decodeBytes(result.recordedCells);
  const replayed = decodeBytes(result.replayedCells);
  const recordedCanvas = createGridCanvas("The recorded cells");
  const replayedCanvas = createGridCanvas("The run of the inferred rule");
  const comparison = createElement("span.comparison");
  let frameIndex = 0;

  const getStateColour = (state) => colours[state] ?? UNKNOWN_COLOUR;
  const isComparable = (index) => recorded[index] !== UNKNOWN_STATE && replayed[index] !== UNKNOWN_STATE;
  const isMismatch = (index) => !isRandom && recorded[index] !== replayed[index] && isComparable(index);

  function paintCells(canvas, getColour) {
    if (isOneDimensional) {
      const endIndex = (frameIndex + 1) * width;
      paintGrid(canvas, width, frameCount, (index) => (index < endIndex ? getColour(index) : [0, 0, 0, 0]));
    } else {
      paintGrid(canvas, width, height, (index) => getColour(frameIndex * cellCount + index));
    }
  }

  function describeComparison() {
    if (isRandom) return "Cells update at random, so this run differs from the recording.";
    let comparedCount = 0;
    let mismatchCount = 0;
    for (let index = frameIndex * cellCount; index < (frameIndex + 1) * cellCount; index++) {
      comparedCount += isComparable(index);
      mismatchCount += isMismatch(index);
    }
    return `${formatCount(mismatchCount)} of ${formatCount(comparedCount)} cells differ from the recording.`;
  }

  function showFrame(index) {
    frameIndex = index;
    slider.setValue(index + 1);
    paintCells(recordedCanvas, (cellIndex) => getStateColour(recorded[cellIndex]));
    paintCells(replayedCanvas, (cellIndex) =>
      isMismatch(cellIndex) ? MISMATCH_COLOUR : getStateColour(replayed[cellIndex]),
    );
    comparison.textContent = describeComparison();
  }

  const playback = createPlaybackControls(() => showFrame((frameIndex + 1) % frameCount), FRAME_INTERVAL_MS);
  const slider = createSlider("Frame", {
    min: 1,
    max: frameCount,
    value: 1,
    onInput: (frameNumber) => {
      playback.setPlaying(false);
      showFrame(frameNumber - 1);
    },
  });
  const panels = createElement(
    ".panels",
    {},
    createFigure("The recording, as it was read.", recordedCanvas),
    createFigure(["The rule, run from the first frame. ", comparison], replayedCanvas),
    result.overlay && (await createOverlayFigure(result.overlay)),
  );
  const truncationNote = `Only the first ${formatCount(frameCount)} of ${formatCount(totalFrameCount)} frames are played.`;
  const toolbar = createToolbar(
    playback.buttons,
    slider,
    frameCount < totalFrameCount && createElement("span.note", {}, truncationNote),
  );

  // The last frame of a space-time diagram shows all of it.
  showFrame(isOneDimensional ? frameCount - 1 : 0);
  if (!isOneDimensional) playback.autoplay();
  return createElement(".replay", {}, toolbar, createStateLegend(colours), panels);
}

function createStateLegend(colours) {
  const stateNames = colours.length === 2 ? ["dead", "alive"] : colours.map((_, state) => `state ${state}`);
  const entries = [
    ...colours.map((colour, state) => [colour, stateNames[state]]),
    [MISMATCH_COLOUR, "differs from the recording"],
    [UNKNOWN_COLOUR, "unreadable, or depends on cells out of view"],
  ];
  return createLegend(entries);
}

async function createOverlayFigure(encodedPng) {
  // The content security policy allows no data URLs, so the image is drawn on a canvas.
  const bitmap = await createImageBitmap(new Blob([decodeBytes(encodedPng)]));
  const properties = {
    width: bitmap.width,
    height: bitmap.height,
    role: "img",
    "aria-label": "The grid that was found",
  };
  const canvas = createElement("canvas", properties);
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  const caption = "The grid that was found, in pink over one frame. A dot marks each cell that is not in state 0.";
  return createFigure(caption, canvas);
}
