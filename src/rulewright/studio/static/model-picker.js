// The list of a part's models, with buttons that download or delete the selected model.
import { persistValue } from "./actions.js";
import { fetchResult } from "./api.js";
import { createButton, createElement, createErrorBanner, createLabel, createSelect, createToolbar } from "./dom.js";
import { downloadFile } from "./files.js";
import { decodeBytes } from "./numeric.js";

const TRAINED_KEY_PREFIX = "trained-";

/**
 * Creates the picker. It selects the model that was last selected in this tab, or else `defaultKey`.
 * @param {string} part Such as "life".
 * @param {Record<string, Record<string, string>>} models Titles by part and key, from the `catalogue` endpoint.
 * @param {object} settings
 * @param {(key: string) => void} settings.onChange Called when the user selects or deletes a model.
 * @param {string} [settings.defaultKey] The first option by default.
 * @param {Record<string, string>} [settings.extraOptions] Titles by key of leading options that have no model file.
 * @param {HTMLElement[]} [settings.extraControls] They end the picker's row.
 * @returns {HTMLElement & {select: HTMLSelectElement, addModel: (model: {key: string, title: string}) => void}}
 *   `select.value` is the selected key. `addModel` lists and selects a trained model, without calling `onChange`.
 */
export function createModelPicker(part, models, { onChange, defaultKey, extraOptions = {}, extraControls = [] }) {
  const errorBanner = createErrorBanner();
  const select = createSelect("model", { ...extraOptions, ...models[part] }, { value: defaultKey, onChange: notify });
  const fallbackKey = select.value;
  const saveSelection = persistValue(select, getStorageKey(part));

  function updateControls() {
    saveSelection();
    errorBanner.clear();
    for (const button of downloadButtons) button.hidden = Object.hasOwn(extraOptions, select.value);
    deleteButton.hidden = !select.value.startsWith(TRAINED_KEY_PREFIX);
  }

  function notify() {
    updateControls();
    onChange(select.value);
  }

  function addModel({ key, title }) {
    select.append(createElement("option", { value: key }, title));
    select.value = key;
    updateControls();
  }

  const deleteModel = errorBanner.catchErrors(async () => {
    const [option] = select.selectedOptions;
    if (!confirm(`Delete the model “${option.text}”?`)) return;
    await fetchResult("model/delete", { model: option.value });
    option.remove();
    select.value = fallbackKey;
    if (select.selectedIndex < 0) select.selectedIndex = 0;
    notify();
  });
  const downloadButtons = createDownloadButtons(() => select.value, errorBanner, { canExportPage: part !== "bits" });
  const deleteButton = createButton("Delete", deleteModel, "link");
  const toolbar = createToolbar(createLabel("Model", select), downloadButtons, deleteButton, extraControls);

  updateControls();
  return Object.assign(createElement(".model-picker", {}, toolbar, errorBanner), { select, addModel });
}

/**
 * Creates the buttons that download a model as a model file and as a web page.
 * @param {() => string} getModelKey
 * @param {ReturnType<typeof createErrorBanner>} errorBanner
 * @param {{canExportPage?: boolean}} [settings]
 * @returns {HTMLButtonElement[]}
 */
export function createDownloadButtons(getModelKey, errorBanner, { canExportPage = true } = {}) {
  const downloadModel = errorBanner.catchErrors(async (format) => {
    const { fileName, content } = await fetchResult("model/download", { model: getModelKey(), format });
    downloadFile(fileName, decodeBytes(content));
  });
  const buttons = [createButton("Download model file", () => downloadModel("safetensors"), "link")];
  if (canExportPage) buttons.push(createButton("Download web page", () => downloadModel("html"), "link"));
  return buttons;
}

/**
 * Navigates to the page of a part, with one of its models selected.
 * @param {string} part
 * @param {string} key
 */
export function openModelPage(part, key) {
  sessionStorage.setItem(getStorageKey(part), key);
  location.assign(`#${part}`);
}

function getStorageKey(part) {
  return `${part}.model`;
}
