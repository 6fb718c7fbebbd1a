// GLSL generators for the neural automaton. The 16 channels of a state are stored in four RGBA "planes".
// Weights are inlined as constants, which is several times as fast as fetching them from a texture.
import { createRange, decodeFloats } from "./numeric.js";

export const CHANNEL_COUNT = 16;
export const PLANE_INDICES = [0, 1, 2, 3];

const PLANE_COUNT = PLANE_INDICES.length;
const COMPONENT_INDICES = [0, 1, 2, 3];
const PERCEPTION_SIZE = 3 * CHANNEL_COUNT; // Three filters for each channel.
const PERCEPTION_VECTOR_INDICES = createRange(PERCEPTION_SIZE / 4);
const ALIVE_THRESHOLD = 0.1;
/** The 3×3 neighbourhood in row-major order, as GLSL arguments "dx, dy". */
const NEIGHBOUR_OFFSETS = createRange(9).map((index) => `${(index % 3) - 1}, ${Math.floor(index / 3) - 1}`);

/** Draws one triangle that covers the viewport, so that the fragment shader runs once for each cell. */
export const VERTEX_SHADER = `#version 300 es
void main() {
  gl_Position = vec4(gl_VertexID / 2 * 4 - 1, gl_VertexID % 2 * 4 - 1, 0, 1);
}`;

/**
 * Generates the fragment shader for one step, before alive masking. It reads the state from `plane0` to `plane3`.
 * @param {object} model The automaton's configuration and weights, from `serialize_automaton` in Python.
 * @param {number} width In cells.
 * @param {number} height In cells.
 * @returns {string}
 */
export function generateUpdateShader(model, width, height) {
  const skipConditions = ["!shouldFire()"];
  if (model.aliveChannel !== null) skipConditions.push(`!isAlive(plane${model.aliveChannel >> 2})`);
  return `${generateHeader(model, width, height, PLANE_COUNT)}

// The same hash as rulewright.neural.hash_cell, so that both fire the same cells.
bool shouldFire() {
  uint cellIndex = uint(int(gl_FragCoord.y) * gridSize.x + int(gl_FragCoord.x));
  uint hash = randomKey * 0x2C1B3C6Du;
  hash = (hash ^ hash >> 15) * 0x297A2D39u + cellIndex;
  hash = (hash ^ hash >> 16) * 0x21F0AAADu;
  hash = (hash ^ hash >> 15) * 0x735A2D97u;
  return (hash ^ hash >> 15) <= ${model.fireThreshold - 1}u;
}

void main() {
  ${generateLines(PLANE_INDICES, (plane) => `nextState${plane} = readCell(plane${plane}, 0, 0);`)}
  if (${skipConditions.join(" || ")}) return;
  ${generatePerception(model)}
  ${generateNetwork(model)}
  ${generateLines(PLANE_INDICES, (plane) => generateResidualUpdate(model, plane))}
}`;
}

/**
 * Generates the fragment shader that zeroes each cell that is not alive both before and after the update.
 * It reads the updated state from `plane0` to `plane3`, and the previous state from `plane4` to `plane7`.
 * @param {object} model As for `generateUpdateShader`, with an `aliveChannel`.
 * @param {number} width In cells.
 * @param {number} height In cells.
 * @returns {string}
 */
export function generateMaskShader(model, width, height) {
  const alivePlane = model.aliveChannel >> 2;

  function generateMaskedCopy(plane) {
    const frozenMask = `vec4(${listFrozenFlags(model, plane).join(", ")})`;
    return `nextState${plane} = readCell(plane${plane}, 0, 0) * max(aliveMask, ${frozenMask});`;
  }

  return `${generateHeader(model, width, height, 2 * PLANE_COUNT)}

void main() {
  vec4 aliveMask = vec4(isAlive(plane${alivePlane}) && isAlive(plane${alivePlane + PLANE_COUNT}));
  ${generateLines(PLANE_INDICES, generateMaskedCopy)}
}`;
}

/** Declares the inputs and outputs, `readCell` and `isAlive`. */
function generateHeader(model, width, height, inputPlaneCount) {
  const boundaryFactor = model.wrap ? "" : " * float(position == wrappedPosition)";
  const aliveComponent = (model.aliveChannel ?? 0) % 4;
  const aliveTests = NEIGHBOUR_OFFSETS.map(
    (offset) => `readCell(plane, ${offset})[${aliveComponent}] > ${ALIVE_THRESHOLD}`,
  );
  return `#version 300 es
precision highp float;
precision highp int;
precision highp sampler2D;
${generateLines(createRange(inputPlaneCount), (plane) => `uniform sampler2D plane${plane};`)}
uniform uint randomKey;
${generateLines(PLANE_INDICES, (plane) => `layout(location = ${plane}) out vec4 nextState${plane};`)}
const ivec2 gridSize = ivec2(${width}, ${height});

vec4 readCell(sampler2D plane, int dx, int dy) {
  ivec2 position = ivec2(gl_FragCoord.xy) + ivec2(dx, dy);
  ivec2 wrapCount = ivec2(lessThan(position, ivec2(0))) - ivec2(greaterThanEqual(position, gridSize));
  ivec2 wrappedPosition = position + gridSize * wrapCount;
  return texelFetch(plane, wrappedPosition, 0)${boundaryFactor};
}

bool isAlive(sampler2D plane) {
  return ${aliveTests.join(" || ")};
}`;
}

/** Loads the neighbourhood and applies the depthwise 3×3 filters, giving `perception0` to `perception11`. */
function generatePerception(model) {
  const filters = decodeFloats(model.filters); // (48, 3, 3)

  function generateLoads(offset, neighbour) {
    const generateLoad = (plane) => `vec4 neighbour${neighbour}_${plane} = readCell(plane${plane}, ${offset});`;
    return generateLines(PLANE_INDICES, generateLoad);
  }

  function generateConvolution(vectorIndex) {
    const plane = vectorIndex % PLANE_COUNT;
    const terms = NEIGHBOUR_OFFSETS.map((_, neighbour) => {
      const taps = COMPONENT_INDICES.map((component) => filters[(4 * vectorIndex + component) * 9 + neighbour]);
      return `neighbour${neighbour}_${plane} * vec4(${formatFloats(taps)})`;
    });
    return `vec4 perception${vectorIndex} = ${terms.join(" + ")};`;
  }

  return `${generateLines(NEIGHBOUR_OFFSETS, generateLoads)}
  ${generateLines(PERCEPTION_VECTOR_INDICES, generateConvolution)}`;
}

/** Evaluates the two-layer network, four hidden units at a time, giving `delta0` to `delta3`. */
function generateNetwork(model) {
  const hiddenWeight = decodeFloats(model.hiddenWeight); // (hiddenSize, 48)
  const hiddenBias = decodeFloats(model.hiddenBias); // (hiddenSize)
  const outputWeight = decodeFloats(model.outputWeight); // (16, hiddenSize)
  const outputBias = decodeFloats(model.outputBias); // (16)

  function generateHiddenBlock(block) {
    const products = PERCEPTION_VECTOR_INDICES.map(
      (index) => `${formatMatrixBlock(hiddenWeight, PERCEPTION_SIZE, block, index)} * perception${index}`,
    );
    const generateAccumulation = (plane) =>
      `delta${plane} += ${formatMatrixBlock(outputWeight, model.hiddenSize, plane, block)} * hidden;`;
    return `hidden = max(${formatVectorBlock(hiddenBias, block)} + ${products.join(" + ")}, 0.0);
    ${generateLines(PLANE_INDICES, generateAccumulation)}`;
  }

  return `${generateLines(PLANE_INDICES, (plane) => `vec4 delta${plane} = ${formatVectorBlock(outputBias, plane)};`)}
  vec4 hidden;
  ${generateLines(createRange(model.hiddenSize / 4), generateHiddenBlock)}`;
}

/** Adds the delta to the channels of `plane` that are not frozen, and clamps them if the model has a state limit. */
function generateResidualUpdate(model, plane) {
  const sum = `nextState${plane} + delta${plane}`;
  const limit = model.stateLimit;
  const updatedState = limit === null ? sum : `clamp(${sum}, ${formatFloats([-limit, limit])})`;
  const writableFlags = listFrozenFlags(model, plane).map((isFrozen) => !isFrozen);
  return `nextState${plane} = mix(nextState${plane}, ${updatedState}, bvec4(${writableFlags.join(", ")}));`;
}

function listFrozenFlags(model, plane) {
  const firstFrozenChannel = CHANNEL_COUNT - model.frozenChannelCount;
  return COMPONENT_INDICES.map((component) => 4 * plane + component >= firstFrozenChannel);
}

function generateLines(items, generateLine) {
  return items.map(generateLine).join("\n");
}

/** Nine significant digits represent a float32 exactly. */
function formatFloats(values) {
  return Array.from(values, (value) => value.toExponential(8)).join(",");
}

function formatVectorBlock(vector, block) {
  return `vec4(${formatFloats(vector.subarray(4 * block, 4 * block + 4))})`;
}

/** Formats a 4×4 block of a row-major matrix as a `mat4`, whose arguments are in column-major order. */
function formatMatrixBlock(matrix, columnCount, blockRow, blockColumn) {
  const values = COMPONENT_INDICES.flatMap((column) =>
    COMPONENT_INDICES.map((row) => matrix[(4 * blockRow + row) * columnCount + 4 * blockColumn + column]),
  );
  return `mat4(${formatFloats(values)})`;
}
