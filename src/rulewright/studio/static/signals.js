// The view of two fields with the same rule and initial state. In the instant field a cell reads its neighbours'
// current values. In the delayed field it reads the ring at distance d as it was d × delay ticks ago.
import { applyColormap, createColourKey, createGridCanvas, paintGrid } from "./canvas.js";
import {
  createButton,
  createElement,
  createFigure,
  createLabel,
  createPlaybackControls,
  createSelect,
  createSlider,
  createSvgElement,
  createTable,
  createToolbar,
} from "./dom.js";
import { computeMean, createRange, decodeFloats, formatCount } from "./numeric.js";
import { Field, createRuleFunction } from "./signals-field.js";

const ACTIVE_THRESHOLD = 0.1;
const TICK_INTERVAL_MS = 60;
const EXAMPLE_TICK = 30; // The fields differ visibly here. Much later, both are uniform.
const MAX_TICK = 100_000;
const SEEK_SLICE_MS = 50;
const SCHEDULE_OPTIONS = { fixed: "fixed", expanding: "grows from radius 1" };
// A model's own delay or radius extends its slider beyond these.
const DEFAULT_MAX_DELAY = 4;
const DEFAULT_MAX_RADIUS = 6;

/**
 * Creates the view and plays it up to `EXAMPLE_TICK`.
 * @param {object} model
 * @param {import("./signals-field.js").RuleParameters} model.rule
 * @param {{radius: number, delay: number, expanding: boolean}} model.config
 * @param {Record<string, string>} model.initialStates Base64 float32 fields by name.
 * @returns {HTMLElement & {fields: {instant: Field, delayed: Field}, setModel: (model: object) => void}}
 */
export function createView(model) {
  const instantPanel = { canvas: createGridCanvas("The instant field"), caption: createElement("span") };
  const delayedPanel = { canvas: createGridCanvas("The delayed field"), caption: createElement("span") };
  const summary = createElement("p.result");
  const inspector = createElement(".inspector");
  const configToolbar = createToolbar();
  const fields = { instant: null, delayed: null };
  let currentModel = model;
  let trainedConfig = model.config;
  let stopTick = null; // The tick at which playback pauses by itself.
  let seekTarget = null; // The tick that `seekToTick` is computing towards.
  let latestSeekId = 0;

  function renderFields() {
    const { instant, delayed } = fields;
    renderField(instantPanel, instant, "No delay");
    renderField(delayedPanel, delayed, `Delay ${delayed.config.delay}`);
    const differences = instant.values.map((value, cellIndex) => Math.abs(value - delayed.values[cellIndex]));
    summary.replaceChildren(
      createElement("b", {}, `Tick ${formatCount(delayed.tick)}`),
      ` The fields differ by ${computeMean(differences).toFixed(4)} on average.`,
    );
    inspector.replaceChildren(createRingDiagram(delayed), createSourceTickTable(delayed));
  }

  function resetFields() {
    const { rule, config, initialStates } = currentModel;
    const initialValues = decodeFloats(initialStates[initialStateSelect.value]);
    fields.instant = new Field(initialValues, { ...config, delay: 0 }, createRuleFunction(rule));
    fields.delayed = new Field(initialValues, config, createRuleFunction(rule));
  }

  function runTick() {
    fields.instant.runTick();
    fields.delayed.runTick();
  }

  /** Computes in slices, so that the page stays responsive and any other action can interrupt it. */
  async function seekToTick(tick) {
    const seekId = ++latestSeekId;
    seekTarget = tick;
    if (tick < fields.delayed.tick) resetFields();
    do {
      const deadline = performance.now() + SEEK_SLICE_MS;
      while (fields.delayed.tick < tick && performance.now() < deadline) runTick();
      renderFields();
      if (fields.delayed.tick === tick) break;
      await new Promise((resolve) => setTimeout(resolve));
    } while (seekId === latestSeekId && view.isConnected);
    if (seekId === latestSeekId) seekTarget = null;
  }

  /** Recomputes the current tick, so that the effect of a change is visible at once. */
  function updateModel(changes) {
    const tick = seekTarget ?? fields.delayed.tick;
    currentModel = { ...currentModel, ...changes };
    resetFields();
    seekToTick(tick);
  }

  /** The user's delay and radius are kept, unless the new model was trained with other values than the last one. */
  function setModel(newModel) {
    const hasSameConfig = JSON.stringify(newModel.config) === JSON.stringify(trainedConfig);
    trainedConfig = newModel.config;
    updateModel(hasSameConfig ? { rule: newModel.rule } : newModel);
    const updateConfig = (configChanges) => updateModel({ config: { ...currentModel.config, ...configChanges } });
    configToolbar.replaceChildren(
      ...createConfigControls(currentModel.config, updateConfig),
      createLabel("Start", initialStateSelect),
    );
  }

  function stopAndSeek(tick) {
    playback.setPlaying(false);
    stopTick = null;
    return seekToTick(tick);
  }

  const playback = createPlaybackControls(() => {
    const tick = fields.delayed.tick + 1;
    if (tick === stopTick) playback.setPlaying(false);
    seekToTick(tick);
  }, TICK_INTERVAL_MS);
  const tickInput = createElement("input", { type: "number", name: "tick", min: 0, max: MAX_TICK, required: true });
  tickInput.value = EXAMPLE_TICK;
  const tickForm = createElement(
    "form.controls",
    {},
    playback.buttons,
    createButton("Reset", () => stopAndSeek(0)),
    createLabel("Run to tick", tickInput),
    createElement("button", {}, "Go"),
  );
  tickForm.onsubmit = (event) => {
    event.preventDefault();
    stopAndSeek(tickInput.valueAsNumber);
  };
  const initialStateSelect = createSelect("start", Object.keys(model.initialStates), { onChange: () => updateModel() });
  const figures = [instantPanel, delayedPanel].map(({ caption, canvas }) =>
    createFigure(createElement("span", {}, caption, createColourKey()), canvas),
  );
  const panels = createElement(".panels", {}, figures, createElement("div", {}, summary, inspector));
  const view = createElement(".signals", {}, tickForm, configToolbar, panels);

  resetFields();
  setModel(model);
  stopTick = EXAMPLE_TICK;
  playback.autoplay();
  return Object.assign(view, { fields, setModel });
}

/** Each control calls `onChange` with the property of `config` that it changes. */
function createConfigControls(config, onChange) {
  const delaySlider = createSlider("Delay", {
    min: 0,
    max: Math.max(DEFAULT_MAX_DELAY, config.delay),
    value: config.delay,
    onInput: (delay) => onChange({ delay }),
  });
  const radiusSlider = createSlider("Radius", {
    min: 1,
    max: Math.max(DEFAULT_MAX_RADIUS, config.radius),
    value: config.radius,
    onInput: (radius) => onChange({ radius }),
  });
  const scheduleSelect = createSelect("schedule", SCHEDULE_OPTIONS, {
    value: config.expanding ? "expanding" : "fixed",
    onChange: (schedule) => onChange({ expanding: schedule === "expanding" }),
  });
  return [delaySlider, radiusSlider, createLabel("Neighbourhood", scheduleSelect)];
}

function renderField({ canvas, caption }, { size, values }, title) {
  paintGrid(canvas, size, size, (cellIndex) => applyColormap(values[cellIndex]));
  const activeCount = values.filter((value) => value >= ACTIVE_THRESHOLD).length;
  const mean = computeMean(values).toFixed(3);
  caption.textContent = `${title}: ${formatCount(activeCount)} active (≥ ${ACTIVE_THRESHOLD}), mean ${mean}`;
}

/** Returns the tick that the ring at `distance` reads next. It is negative before the start. */
function getSourceTick(field, distance) {
  return field.tick - distance * field.config.delay;
}

/** Draws the rings as nested squares, which are filled once their source tick exists. */
function createRingDiagram(field) {
  function createSquare(distance) {
    const corner = -distance - 0.5;
    const size = 2 * distance + 1;
    const filledOpacity = distance === 0 ? 1 : 0.8 / (field.activeRadius + 1);
    const opacity = getSourceTick(field, distance) < 0 ? 0 : filledOpacity;
    return createSvgElement("rect", { x: corner, y: corner, width: size, height: size, "fill-opacity": opacity });
  }

  const extent = field.config.radius + 0.6;
  const viewBox = `${-extent} ${-extent} ${2 * extent} ${2 * extent}`;
  const distances = createRange(field.activeRadius + 1).reverse();
  return createSvgElement("svg", { class: "ring-diagram", viewBox, "aria-hidden": true }, distances.map(createSquare));
}

function createSourceTickTable(field) {
  const rows = createRange(field.activeRadius).map((index) => {
    const distance = index + 1;
    const sourceTick = getSourceTick(field, distance);
    return [distance, sourceTick < 0 ? "before the start: zero" : `tick ${sourceTick}`];
  });
  return createTable(["distance", "reads next"], rows);
}
