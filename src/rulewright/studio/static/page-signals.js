// The Signals page. It adds rule selection and student training to the view in signals.js.
import { createCancellableAction } from "./actions.js";
import { fetchResult, streamMessages } from "./api.js";
import { createLineChart } from "./chart.js";
import { createElement, createErrorBanner, createForm, createLabel, createSelect, createTable } from "./dom.js";
import { createModelPicker } from "./model-picker.js";
import { createRuleFunction } from "./signals-field.js";
import { createView } from "./signals.js";

export const INTRODUCTION =
  "Both fields have the same rule and the same start. In the second, a cell sees its neighbours as they were some " +
  "ticks ago, and the further away, the older. Move the Delay slider to see its wavefront lag.";

/** The inputs at which the table compares the rules. */
const SAMPLE_INPUTS = [
  { state: 0, neighbourMean: 0 },
  { state: 0, neighbourMean: 0.5 },
  { state: 0.5, neighbourMean: 0 },
  { state: 0.5, neighbourMean: 0.5 },
  { state: 1, neighbourMean: 0 },
  { state: 1, neighbourMean: 1 },
  { state: -0.5, neighbourMean: 0.5 },
  { state: -1, neighbourMean: -0.25 },
];
const METHOD_OPTIONS = {
  published: "on single ticks",
  "through-time": "on whole runs",
  compensating: "to cancel the delay",
};
const REFERENCE_KEY = "reference";
const STUDENT_KEY = "signals-student";
const STUDENT_DESCRIPTION =
  "A network of 24 weights learns a cell's change per tick from its value and the mean of its neighbours.";

/**
 * Creates the page with the selected rule running.
 * @param {{models: object}} catalogue The result of the `catalogue` endpoint.
 * @returns {Promise<HTMLElement>}
 */
export async function createPage({ models }) {
  const extraOptions = { [REFERENCE_KEY]: "The true rule" };
  const picker = createModelPicker("signals", models, { extraOptions, onChange: (modelKey) => loadModel(modelKey) });
  const [referenceModel, initialModel] = await Promise.all([
    fetchResult("signals/reference"),
    fetchNetwork(picker.select.value),
  ]);
  const view = createView(referenceModel);
  const tableContainer = createElement(".card");
  const chartContainer = createElement("div");
  const status = createElement("p.note.training-status", { role: "status" });
  const methodSelect = createSelect("method", METHOD_OPTIONS);
  const modelErrors = createErrorBanner();
  const trainingErrors = createErrorBanner(methodSelect);

  function showModel(modelKey, model) {
    const isReference = modelKey === REFERENCE_KEY;
    view.setModel(isReference ? referenceModel : model);
    const columnName = isReference ? "bundled network" : "selected model";
    tableContainer.replaceChildren(createRuleTable({ "true change": referenceModel.rule, [columnName]: model.rule }));
  }

  const loadModel = createCancellableAction(modelErrors, async (signal, modelKey) => {
    showModel(modelKey, await fetchNetwork(modelKey, signal));
  });

  async function showTrainedModel({ trainedModel, heldOutError, rolloutError }) {
    picker.addModel(trainedModel);
    await loadModel(trainedModel.key);
    status.textContent =
      `Held-out error: ${heldOutError.toFixed(4)} per tick, ${rolloutError.toFixed(4)} over 40 ticks. ` +
      `The fields now use “${trainedModel.title}”.`;
  }

  const trainStudent = createCancellableAction(trainingErrors, async (signal) => {
    let losses = [];
    status.textContent = "";
    for await (const message of streamMessages("signals/train", { method: methodSelect.value }, signal)) {
      if (message.trainedModel) return showTrainedModel(message);
      if (message.step === 1) losses = []; // The chart restarts after pretraining.
      losses.push(message.loss);
      if (losses.length < 20 || losses.length % 10 === 0) {
        chartContainer.replaceChildren(createLossChart(losses));
        await new Promise(requestAnimationFrame);
      }
    }
  });
  methodSelect.oninput = () => {
    trainStudent.cancel();
    chartContainer.replaceChildren();
    status.textContent = "";
  };

  const submitButton = createElement("button.primary", {}, "Train");
  const trainingForm = createForm(trainStudent, createLabel("Method", methodSelect), submitButton);
  const trainingCard = createElement(".card", {}, trainingForm, trainingErrors, chartContainer, status);
  showModel(picker.select.value, initialModel);
  return createElement(
    "div",
    {},
    picker,
    modelErrors,
    view,
    createElement("h2", {}, "Learn the rule"),
    createElement("p", {}, STUDENT_DESCRIPTION),
    createElement(".card-row", {}, trainingCard, tableContainer),
  );
}

/** While the reference rule is selected, the table compares it with the bundled network. */
function fetchNetwork(modelKey, signal) {
  return fetchResult("model", { model: modelKey === REFERENCE_KEY ? STUDENT_KEY : modelKey }, signal);
}

function createRuleTable(rulesByColumnName) {
  const ruleFunctions = Object.values(rulesByColumnName).map(createRuleFunction);
  const rows = SAMPLE_INPUTS.map(({ state, neighbourMean }) => {
    const deltas = ruleFunctions.map((computeDelta) => computeDelta(state, neighbourMean).toFixed(4));
    return [state, neighbourMean, ...deltas];
  });
  return createTable(["value", "neighbour mean", ...Object.keys(rulesByColumnName)], rows);
}

function createLossChart(losses) {
  const series = { name: "loss", xValues: losses.map((_, index) => index + 1), yValues: losses };
  return createLineChart([series], { xLabel: "step", yLabel: "Squared error", logScale: true });
}
