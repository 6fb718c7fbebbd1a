// The ring classifier. The image starts at the centre of the grid, each class has a circle of cells around it, and the
// prediction is the circle with the highest mean in channel 0.
import { Automaton, addToChannel, getChannel } from "./automaton.js";
import { computeMean, createRange, decodeBytes } from "./numeric.js";
import { CHANNEL_COUNT } from "./shaders.js";

export const OUTPUT_CHANNEL = 0;
export const CIRCLE_MASK_CHANNEL = CHANNEL_COUNT - 1;

/** The counterpart of `rulewright.ring.Classifier`. */
export class Classifier {
  #model;
  #circleCellIndices;

  /** @param {object} model The result of `serialize_classifier` in Python. */
  constructor(model) {
    this.#model = model;
    this.#circleCellIndices = model.circleMasks.map((mask) => listSetBits(decodeBytes(mask), model.gridSize ** 2));
    this.automaton = new Automaton(model.automaton, model.gridSize, model.gridSize);
  }

  /**
   * Resets the automaton to the initial state for an image.
   * @param {Uint8Array} image Preprocessed, of shape (imageSize, imageSize, channelCount).
   */
  loadImage(image) {
    const { gridSize, halfResolution, layout } = this.#model;
    const { imageSize, channelCount, background, gain } = this.#model.preprocessing;
    const poolSize = halfResolution ? 2 : 1;
    const pooledSize = Math.floor(imageSize / poolSize);
    const margin = (gridSize - pooledSize) >> 1;
    const state = this.automaton.createEmptyState();

    image.forEach((intensity, index) => {
      const channel = index % channelCount;
      const pixelIndex = Math.floor(index / channelCount);
      const column = Math.floor((pixelIndex % imageSize) / poolSize);
      const row = Math.floor(pixelIndex / imageSize / poolSize);
      if (column >= pooledSize || row >= pooledSize) return;
      const cellIndex = (row + margin) * gridSize + column + margin;
      const value = ((intensity / 255 - background) * gain) / poolSize ** 2;
      addToChannel(state, cellIndex, channel, value);
      // The dual layout has a frozen copy of the image, just below the circle mask.
      if (layout === "dual") addToChannel(state, cellIndex, CIRCLE_MASK_CHANNEL - channelCount + channel, value);
    });
    if (layout !== "none") {
      for (const cellIndex of this.#circleCellIndices.flat()) addToChannel(state, cellIndex, CIRCLE_MASK_CHANNEL, 1);
    }
    this.automaton.stepCount = 0;
    this.automaton.writeState(state);
  }

  /**
   * Averages the output channel over each class's circle.
   * @param {Float32Array[]} state Only the first plane is read.
   * @returns {number[]}
   */
  computeCircleMeans(state) {
    return this.#circleCellIndices.map((cellIndices) =>
      computeMean(cellIndices.map((cellIndex) => getChannel(state, cellIndex, OUTPUT_CHANNEL))),
    );
  }
}

/** Returns the indices of the set bits in a bit array that is packed least significant bit first. */
function listSetBits(bytes, bitCount) {
  return createRange(bitCount).filter((index) => (bytes[index >> 3] >> (index & 7)) & 1);
}
