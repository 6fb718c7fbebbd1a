// The input form of a search: pasted text or an opened file, with examples and options.
import { createCancellableAction, persistValue } from "./actions.js";
import { encodeFile } from "./api.js";
import { createButton, createElement, createErrorBanner, createLabel, createSelect, createToolbar } from "./dom.js";
import { createFilePicker } from "./files.js";

const MAX_DISPLAYED_FILE_BYTES = 200_000; // A text area is slow to lay out more.

/**
 * Creates the form beside its result, and starts a search. Any change of the input removes the result and cancels the
 * search, so a result always belongs to the input that is displayed.
 * @param {object} settings
 * @param {string} settings.storageKey The prefix under which the input survives a change of page.
 * @param {string} settings.label The label of the text area.
 * @param {string} settings.submitText
 * @param {Record<string, string>} settings.examples Texts by button label.
 * @param {Record<string, HTMLInputElement | HTMLSelectElement>} settings.options Controls by label. Each one that is
 *   not blank becomes the request field of its name.
 * @param {(body: object, output: HTMLElement, signal: AbortSignal) => Promise<void>} settings.search Sends the request
 *   and replaces the content of `output`.
 * @returns {HTMLElement & {cancelSearch: () => void}}
 */
export function createSearchPanel({ storageKey, label, submitText, examples, options, search }) {
  const exampleTexts = Object.values(examples);
  const optionControls = Object.values(options);
  const textArea = createElement("textarea", { name: "source", rows: 12, wrap: "off", spellcheck: false });
  const saveText = persistValue(textArea, `${storageKey}.source`);
  const saveOptions = optionControls.map((control) => persistValue(control, `${storageKey}.${control.name}`));
  const output = createElement(".search-output");
  const errorBanner = createErrorBanner();
  let openedFile = null; // It is sent in place of the text, whose line endings the text area has normalized.

  const runSearch = createCancellableAction(errorBanner, async (signal) => {
    const file = openedFile ?? new File([textArea.value], "Pasted text");
    const status = createElement("p.note.searching", {}, "Searching…");
    output.replaceChildren(status);
    try {
      const body = { file: await encodeFile(file), fileName: file.name, ...readOptions(optionControls) };
      await search(body, output, signal);
    } finally {
      status.remove();
    }
  });

  function setSource(text, file) {
    openedFile = file;
    textArea.value = text;
    textArea.placeholder = file ? `The content of ${file.name} is not displayed.` : "";
    saveText();
  }

  function loadExample(text) {
    optionControls.forEach((control, index) => {
      control.value = control.defaultValue ?? control.options[0].value;
      saveOptions[index]();
    });
    setSource(text, null);
    runSearch();
  }

  async function openFile(file) {
    setSource(await readDisplayableText(file), file);
    await runSearch();
  }

  function invalidateResult() {
    runSearch.cancel();
    output.replaceChildren(createElement("p.note", {}, `The input has changed. Press “${submitText}”.`));
  }

  textArea.oninput = ({ inputType }) => {
    openedFile = null;
    textArea.placeholder = "";
    if (inputType === "insertFromPaste") runSearch();
    else invalidateResult();
  };
  // A paste replaces an unedited example, since the user's data and the example never belong together.
  textArea.onpaste = () => exampleTexts.includes(textArea.value) && textArea.select();
  textArea.onkeydown = ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) runSearch();
  };
  for (const control of optionControls) control.oninput = control.options ? () => runSearch() : invalidateResult;

  const form = createElement(
    "form",
    {},
    createElement("label.stacked", {}, createElement("span", {}, label), textArea),
    createToolbar(
      createElement("button.primary", { title: "Ctrl+Enter" }, submitText),
      createFilePicker("Open a file", openFile),
    ),
    errorBanner,
    createToolbar(Object.entries(options).map(([text, control]) => createLabel(text, control))),
    createToolbar(
      createElement("span.note", {}, "Examples"),
      Object.entries(examples).map(([name, text]) => createButton(name, () => loadExample(text), "chip")),
    ),
  );
  form.onsubmit = async (event) => {
    event.preventDefault();
    await runSearch();
    // On a narrow screen, the result is below the form.
    if (output.hasChildNodes() && output.offsetTop > textArea.offsetTop + textArea.offsetHeight)
      output.scrollIntoView();
  };

  if (textArea.value) runSearch();
  else loadExample(exampleTexts[0]);
  return Object.assign(createElement(".search-panel", {}, form, output), { cancelSearch: runSearch.cancel });
}

/**
 * Creates a drop-down list whose first option omits the request field.
 * @param {string} name
 * @param {Array<[string | number, string]>} entries Values with their labels.
 * @param {string} [defaultLabel] The label of the first option.
 * @returns {HTMLSelectElement}
 */
export function createOptionSelect(name, entries, defaultLabel = "automatic") {
  const select = createSelect(name, { "": defaultLabel });
  select.append(...entries.map(([value, label]) => createElement("option", { value }, label)));
  return select;
}

/**
 * Converts controls to request fields. Blank ones are omitted, and integers become numbers.
 * @param {Array<HTMLInputElement | HTMLSelectElement>} controls
 * @returns {object}
 */
export function readOptions(controls) {
  const parseValue = (text) => (/^-?\d+$/.test(text) ? Number(text) : text);
  return Object.fromEntries(controls.filter(({ value }) => value).map(({ name, value }) => [name, parseValue(value)]));
}

/** Returns the content of a small UTF-8 file, and "" for any other. */
async function readDisplayableText(file) {
  if (file.size > MAX_DISPLAYED_FILE_BYTES) return "";
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
    return text.includes("\0") ? "" : text;
  } catch {
    return "";
  }
}
