// A field whose cells read the ring of neighbours at distance d as it was d × delay ticks ago.
import { clamp } from "./numeric.js";

/**
 * @typedef {object} RuleParameters Has exactly one of the two properties.
 * @property {number[][]} [terms] A polynomial's terms: coefficient, power of the state, power of the neighbour mean.
 * @property {number[][]} [units] A student's tanh units: state weight, neighbour mean weight, output weight.
 */

/**
 * Builds the function that gives a cell's change in one tick.
 * @param {RuleParameters} parameters
 * @returns {(state: number, neighbourMean: number) => number}
 */
export function createRuleFunction({ terms, units }) {
  if (terms) {
    return (state, neighbourMean) => {
      let delta = 0;
      for (const [coefficient, statePower, meanPower] of terms) {
        delta += coefficient * state ** statePower * neighbourMean ** meanPower;
      }
      return delta;
    };
  }
  return (state, neighbourMean) => {
    let delta = 0;
    for (const [stateWeight, meanWeight, outputWeight] of units) {
      delta += outputWeight * Math.tanh(stateWeight * state + meanWeight * neighbourMean);
    }
    return delta;
  };
}

/** A square field on a torus, with as much history as its outermost ring reads. */
export class Field {
  tick = 0;

  constructor(initialValues, config, computeDelta) {
    this.config = config;
    this.computeDelta = computeDelta;
    this.size = Math.sqrt(initialValues.length);
    this.history = [initialValues]; // Newest first.
  }

  get values() {
    return this.history[0];
  }

  get activeRadius() {
    const { radius, expanding } = this.config;
    return expanding ? Math.min(radius, this.tick + 1) : radius;
  }

  runTick() {
    const { history, config } = this;
    const neighbourSums = this.#sumNeighbours();
    const neighbourCount = (2 * this.activeRadius + 1) ** 2 - 1;
    const nextValues = this.values.map((state, cellIndex) => {
      const delta = this.computeDelta(state, neighbourSums[cellIndex] / neighbourCount);
      return clamp(state + delta, -1, 1);
    });
    history.unshift(nextValues);
    history.length = Math.min(history.length, config.radius * config.delay + 1);
    this.tick++;
  }

  #sumNeighbours() {
    const { size, activeRadius, history, config } = this;
    const sums = new Float64Array(size * size);
    for (let dy = -activeRadius; dy <= activeRadius; dy++) {
      for (let dx = -activeRadius; dx <= activeRadius; dx++) {
        const distance = Math.max(Math.abs(dy), Math.abs(dx));
        const source = history[distance * config.delay];
        // A cell is not its own neighbour, and ticks before the start read as zero.
        if (distance === 0 || !source) continue;
        for (let row = 0; row < size; row++) {
          const sourceRowOffset = ((row + dy + size) % size) * size;
          for (let column = 0; column < size; column++) {
            sums[row * size + column] += source[sourceRowOffset + ((column + dx + size) % size)];
          }
        }
      }
    }
    return sums;
  }
}
