// The Life page. It adds model selection, training and pattern input to the view in life.js.
import { createCancellableAction, persistValue } from "./actions.js";
import { encodeFile, fetchResult, streamMessages } from "./api.js";
import {
  createButton,
  createElement,
  createErrorBanner,
  createForm,
  createLabel,
  createSelect,
  createToolbar,
} from "./dom.js";
import { createFilePicker } from "./files.js";
import { createView } from "./life.js";
import { createModelPicker } from "./model-picker.js";
import { formatCount } from "./numeric.js";

export const INTRODUCTION =
  "A trained network and the true rule run side by side from the same cells. Type another rule, such as B36/S23, and " +
  "press Train. To see a model that gets the rule wrong, select the untuned language model.";

const DEFAULT_MODEL_KEY = "life-mlp";
const NETWORK_OPTIONS = { mlp: "Perceptron", bert: "Transformer", stencil: "Local attention" };
const PROGRESS_FRAME_MS = 50; // Each progress message is displayed for this long, since training is too fast to follow.
const PATTERN_PLACEHOLDER = "Paste RLE, plaintext or an apgcode, such as bo$2bo$3o!";

let previousGrids; // The cells outlive a change of page.

/**
 * Creates the page with the selected model running.
 * @param {{models: object}} catalogue The result of the `catalogue` endpoint.
 * @returns {Promise<HTMLElement>}
 */
export async function createPage({ models }) {
  const picker = createModelPicker("life", models, {
    defaultKey: DEFAULT_MODEL_KEY,
    onChange: () => runModelAction(loadModel),
    extraControls: [createButton("Compare all models", () => location.assign("#compare"), "link")],
  });
  let model = await fetchResult("model", { model: picker.select.value });
  let reference; // The rule that the model is compared with, and its table.
  let liveController = new AbortController();
  const view = createView({ ...model, runLiveStep: model.modelTable ? null : runLiveStep }, previousGrids);
  previousGrids = view.grids;

  const status = createElement("p.note.model-status", { role: "status" });
  const ruleInput = createElement("input", { name: "rule", size: 14, spellcheck: false, autocapitalize: "off" });
  const networkSelect = createSelect("network", NETWORK_OPTIONS);
  const liveCheckbox = createElement("input", { type: "checkbox", name: "live", onchange: renderModel });
  const liveLabel = createLabel("Run the language model itself", liveCheckbox);
  const patternInput = createElement("textarea", { name: "pattern", rows: 2, placeholder: PATTERN_PLACEHOLDER });
  const savePatternText = persistValue(patternInput, "life.pattern");
  const modelErrors = createErrorBanner(ruleInput, networkSelect, picker);
  const patternErrors = createErrorBanner(patternInput, ruleInput);

  async function runLiveStep(cells, size) {
    const body = { model: picker.select.value, size, cells: cells.join("") };
    return Uint8Array.from((await fetchResult("life/step", body, liveController.signal)).cells);
  }

  function renderModel() {
    const isLive = model.canRunLive && (liveCheckbox.checked || !model.modelTable);
    const overrides = reference.rule === model.rule ? {} : reference; // The model knows its undetermined cases.
    liveController.abort();
    liveController = new AbortController();
    view.updateModel({ ...model, ...overrides, runLiveStep: isLive ? runLiveStep : null });
    liveLabel.hidden = !model.canRunLive || !model.modelTable;
    status.textContent = describeModel(model, isLive, reference.rule);
  }

  function setReference({ rule, referenceTable, undeterminedNeighbourhoods }) {
    reference = { rule, referenceTable, undeterminedNeighbourhoods };
    ruleInput.value = rule;
    renderModel();
  }

  // These actions all set the model or its rule, so each cancels the others.
  const runModelAction = createCancellableAction(modelErrors, (signal, action) => action(signal));

  async function loadModel(signal) {
    model = await fetchResult("model", { model: picker.select.value }, signal);
    setReference(model);
  }

  async function applyRule(signal) {
    setReference(await fetchResult("life/rule", { rule: ruleInput.value }, signal));
  }

  async function trainNetwork(signal) {
    await applyRule(signal);
    status.textContent = "Training…";
    const body = { rule: reference.rule, network: networkSelect.value };
    try {
      for await (const { trainedModel, step, loss, modelTable } of streamMessages("life/learn", body, signal)) {
        if (trainedModel) {
          picker.addModel(trainedModel);
          return await loadModel(signal);
        }
        view.updateModel({ modelTable, undeterminedNeighbourhoods: [], runLiveStep: null });
        status.textContent = `Training, step ${step}: loss ${loss.toFixed(4)}`;
        await new Promise((resolve) => setTimeout(resolve, PROGRESS_FRAME_MS));
      }
    } finally {
      renderModel(); // After an error or a cancellation, this replaces the partly trained table.
    }
  }

  const openPattern = createCancellableAction(patternErrors, async (signal, file) => {
    const body = { file: await encodeFile(file), fileName: file.name, rule: ruleInput.value.trim() || reference.rule };
    const { width, cells, ...patternReference } = await fetchResult("life/pattern", body, signal);
    if (patternReference.rule !== reference.rule) await runModelAction(() => setReference(patternReference));
    view.loadPattern({ width, cells });
  });

  function openPatternText() {
    return openPattern(new File([patternInput.value], "Pattern"));
  }

  const trainingForm = createForm(
    () => runModelAction(trainNetwork),
    createLabel("Rule", ruleInput),
    createLabel("New network", networkSelect),
    createElement("button", {}, "Train"),
  );
  const patternForm = createElement(
    ".pattern-input",
    {},
    createLabel("Pattern", patternInput),
    createToolbar(createButton("Load pattern", openPatternText), createFilePicker("Open a file", openPattern)),
  );
  const page = createElement("div", {}, picker, trainingForm, modelErrors, liveLabel, status, view);
  view.panels.after(patternForm, patternErrors);

  ruleInput.onchange = () => runModelAction(applyRule);
  patternInput.oninput = (event) => (event.inputType === "insertFromPaste" ? openPatternText() : openPattern.cancel());
  document.onpaste = ({ target, clipboardData }) => {
    if (!page.isConnected || target.matches?.("input, textarea") || clipboardData.files.length > 0) return;
    patternInput.value = clipboardData.getData("text");
    savePatternText();
    openPatternText();
  };
  setReference(model);
  return page;
}

function describeModel(model, isLive, referenceRule) {
  const { modelRule, undeterminedCases } = model;
  const sentences = [describeNetwork(model, isLive)];
  if (!modelRule) sentences.push("It implements no 3×3 rule.");
  else if (modelRule.startsWith("MAP") && modelRule !== model.rule) sentences.push(`It does not match ${model.rule}.`);
  else sentences.push(`It implements ${modelRule}, as checked on all 512 neighbourhoods.`);
  if (referenceRule !== model.rule) sentences.push(`It was not trained on ${referenceRule}: press Train.`);
  if (undeterminedCases.length > 0) {
    sentences.push(`Its training frames leave these cases undetermined: ${undeterminedCases.join(" ")}`);
  }
  return sentences.join(" ");
}

function describeNetwork({ baseModel, parameterCount, canRunLive }, isLive) {
  const parameters = `${formatCount(parameterCount)} parameters`;
  if (!baseModel) return `A network of ${parameters}.`;
  const summary = `The language model ${baseModel}, plus an adapter of ${parameters}.`;
  if (isLive) return `${summary} It runs live, which takes seconds per generation.`;
  return `${summary} It runs from its proved table${canRunLive ? "" : ", since that model is not installed"}.`;
}
