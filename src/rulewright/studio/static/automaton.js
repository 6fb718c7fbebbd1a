// The neural automaton on WebGL2. A state is four "planes", each a Float32Array of shape (height, width, 4).
import { PLANE_INDICES, VERTEX_SHADER, generateMaskShader, generateUpdateShader } from "./shaders.js";

const CONTEXT_LOST_MESSAGE = "The browser has reset the graphics context, so the automaton has stopped.";
/** Four float attachments take 512 bits a pixel, which is more than older phones allow in one framebuffer. */
const ATTACHMENT_COUNTS = [4, 2, 1];

let gl; // Shared by all automata, since browsers limit the number of WebGL contexts.

/** Runs one automaton on a grid of a fixed size. The state stays on the GPU between steps. */
export class Automaton {
  stepCount = 0;
  /** With `stepCount`, this determines which cells fire. */
  randomKey = 0;

  #context;
  #updateProgram;
  #maskProgram;
  #currentTarget;
  #updateTarget;
  #maskTarget;

  /**
   * @param {object} model The configuration and weights, from `serialize_automaton` in Python.
   * @param {number} width In cells.
   * @param {number} height In cells.
   */
  constructor(model, width, height) {
    if (!gl || gl.isContextLost()) gl = createContext();
    this.#context = gl;
    this.width = width;
    this.height = height;
    this.#updateProgram = compileProgram(generateUpdateShader(model, width, height));
    this.#maskProgram = model.aliveChannel === null ? null : compileProgram(generateMaskShader(model, width, height));
    this.#currentTarget = createRenderTarget(width, height);
    this.#updateTarget = createRenderTarget(width, height);
    this.#maskTarget = createRenderTarget(width, height);
  }

  /** @returns {Float32Array[]} Four planes of zeros. */
  createEmptyState() {
    return PLANE_INDICES.map(() => new Float32Array(4 * this.width * this.height));
  }

  /** @param {Float32Array[]} state The four planes to upload. */
  writeState(state) {
    this.#checkContext();
    for (const planeIndex of PLANE_INDICES) {
      gl.bindTexture(gl.TEXTURE_2D, this.#currentTarget.textures[planeIndex]);
      gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, 0, this.width, this.height, gl.RGBA, gl.FLOAT, state[planeIndex]);
    }
  }

  /**
   * Uploads a state that is zero except in its leading channels.
   * @param {Float32Array} values Of shape (height, width, channelCount).
   * @param {number} channelCount
   */
  writeChannels(values, channelCount) {
    const state = this.createEmptyState();
    values.forEach((value, index) => {
      addToChannel(state, Math.floor(index / channelCount), index % channelCount, value);
    });
    this.writeState(state);
  }

  /**
   * @param {number[]} [planeIndices] The planes to download; all four by default.
   * @returns {Float32Array[]}
   */
  readState(planeIndices = PLANE_INDICES) {
    this.#checkContext();
    const { framebuffers } = this.#currentTarget;
    const planes = planeIndices.map((planeIndex) => {
      const plane = new Float32Array(4 * this.width * this.height);
      const framebufferIndex = Math.floor((planeIndex * framebuffers.length) / PLANE_INDICES.length);
      gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffers[framebufferIndex]);
      gl.readBuffer(gl.COLOR_ATTACHMENT0 + planeIndex);
      gl.readPixels(0, 0, this.width, this.height, gl.RGBA, gl.FLOAT, plane);
      return plane;
    });
    this.#checkContext();
    return planes;
  }

  /** Updates every cell once. */
  runStep() {
    this.#checkContext();
    const previousTextures = this.#currentTarget.textures;
    this.#runProgram(this.#updateProgram, previousTextures, this.#updateTarget);
    if (this.#maskProgram) {
      this.#runProgram(this.#maskProgram, [...this.#updateTarget.textures, ...previousTextures], this.#maskTarget);
      [this.#currentTarget, this.#maskTarget] = [this.#maskTarget, this.#currentTarget];
    } else {
      [this.#currentTarget, this.#updateTarget] = [this.#updateTarget, this.#currentTarget];
    }
    this.stepCount++;
  }

  /** A lost context reads as zeros, which would be displayed as a result. */
  #checkContext() {
    if (this.#context.isContextLost()) throw new Error(CONTEXT_LOST_MESSAGE);
  }

  #runProgram(program, inputTextures, target) {
    gl.useProgram(program);
    inputTextures.forEach((texture, textureUnit) => {
      gl.activeTexture(gl.TEXTURE0 + textureUnit);
      gl.bindTexture(gl.TEXTURE_2D, texture);
      gl.uniform1i(gl.getUniformLocation(program, `plane${textureUnit}`), textureUnit);
    });
    gl.uniform1ui(gl.getUniformLocation(program, "randomKey"), this.randomKey + this.stepCount);
    gl.viewport(0, 0, this.width, this.height);
    for (const framebuffer of target.framebuffers) {
      gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
      gl.drawArrays(gl.TRIANGLES, 0, 3);
    }
  }
}

/**
 * Reads one channel of one cell.
 * @param {Float32Array[]} state
 * @param {number} cellIndex Row-major.
 * @param {number} channel In [0, 16).
 * @returns {number}
 */
export function getChannel(state, cellIndex, channel) {
  return state[channel >> 2][4 * cellIndex + (channel % 4)];
}

/**
 * Adds to one channel of one cell, in place.
 * @param {Float32Array[]} state
 * @param {number} cellIndex Row-major.
 * @param {number} channel In [0, 16).
 * @param {number} value
 */
export function addToChannel(state, cellIndex, channel, value) {
  state[channel >> 2][4 * cellIndex + (channel % 4)] += value;
}

function createContext() {
  const context = document.createElement("canvas").getContext("webgl2");
  if (!context?.getExtension("EXT_color_buffer_float")) {
    throw new Error("This page requires WebGL2 with float render targets, which this browser does not support.");
  }
  return context;
}

function compileShader(shaderType, source) {
  const shader = gl.createShader(shaderType);
  gl.shaderSource(shader, source);
  gl.compileShader(shader);
  return shader;
}

function compileProgram(fragmentSource) {
  const program = gl.createProgram();
  gl.attachShader(program, compileShader(gl.VERTEX_SHADER, VERTEX_SHADER));
  gl.attachShader(program, compileShader(gl.FRAGMENT_SHADER, fragmentSource));
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
    const logs = gl.getAttachedShaders(program).map((shader) => gl.getShaderInfoLog(shader));
    throw new Error(`The model's shader failed to compile: ${logs}`);
  }
  return program;
}

/** Creates a float texture for each plane, and as few framebuffers as the device allows. Each needs its own pass. */
function createRenderTarget(width, height) {
  const textures = PLANE_INDICES.map(() => createTexture(width, height));
  for (const attachmentCount of ATTACHMENT_COUNTS) {
    const firstPlanes = PLANE_INDICES.filter((planeIndex) => planeIndex % attachmentCount === 0);
    const framebuffers = firstPlanes.map((firstPlane) => createFramebuffer(textures, firstPlane, attachmentCount));
    if (framebuffers.every(isFramebufferComplete)) return { framebuffers, textures };
    for (const framebuffer of framebuffers) gl.deleteFramebuffer(framebuffer);
  }
  throw new Error(`This device cannot render to a float texture of ${width} × ${height} cells.`);
}

function createTexture(width, height) {
  const texture = gl.createTexture();
  gl.bindTexture(gl.TEXTURE_2D, texture);
  gl.texStorage2D(gl.TEXTURE_2D, 1, gl.RGBA32F, width, height);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
  gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
  return texture;
}

/** Attaches `attachmentCount` planes from `firstPlane`. The shader's outputs for the other planes are discarded. */
function createFramebuffer(textures, firstPlane, attachmentCount) {
  const framebuffer = gl.createFramebuffer();
  gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
  const drawBuffers = PLANE_INDICES.map(() => gl.NONE);
  for (const planeIndex of PLANE_INDICES.slice(firstPlane, firstPlane + attachmentCount)) {
    drawBuffers[planeIndex] = gl.COLOR_ATTACHMENT0 + planeIndex;
    gl.framebufferTexture2D(gl.FRAMEBUFFER, drawBuffers[planeIndex], gl.TEXTURE_2D, textures[planeIndex], 0);
  }
  gl.drawBuffers(drawBuffers);
  return framebuffer;
}

function isFramebufferComplete(framebuffer) {
  gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
  return gl.checkFramebufferStatus(gl.FRAMEBUFFER) === gl.FRAMEBUFFER_COMPLETE;
}
