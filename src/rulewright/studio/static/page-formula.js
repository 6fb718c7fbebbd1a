// The Formula page: a search panel each for a table, an expression and a sequence.
import { fetchResult, streamMessages } from "./api.js";
import { createElement } from "./dom.js";
import { EXPRESSION_EXAMPLES, SEQUENCE_EXAMPLES, TABLE_EXAMPLES } from "./examples.js";
import { createOptionSelect, createSearchPanel } from "./search-panel.js";
import {
  createAnswerTable,
  createNoteList,
  createQueryPanel,
  createSourceListings,
  createResultCard,
} from "./solution.js";

export const INTRODUCTION =
  "Choose the kind of input, then paste it or drop a file. A search takes up to ten seconds. Every answer on this " +
  "page is computed from the formula that is shown.";

const MODE_STORAGE_KEY = "formula.mode";
const WIDTH_OPTIONS = [8, 16, 32, 64].map((width) => [width, `${width} bits`]);
const BASE_OPTIONS = [10, 16, 2].map((base) => [base, String(base)]);
const PANEL_FACTORIES = { Table: createTablePanel, Expression: createExpressionPanel, Sequence: createSequencePanel };

/**
 * Creates the page in the mode that was last used in this tab, with its search running.
 * @returns {HTMLElement}
 */
export function createPage() {
  const container = createElement("div");
  const initialMode = sessionStorage.getItem(MODE_STORAGE_KEY) ?? "Table";

  function showMode(mode) {
    sessionStorage.setItem(MODE_STORAGE_KEY, mode);
    container.firstChild?.cancelSearch();
    container.replaceChildren(PANEL_FACTORIES[mode]());
  }

  const modeLabels = Object.keys(PANEL_FACTORIES).map((mode) => {
    const properties = { type: "radio", name: "mode", checked: mode === initialMode, onchange: () => showMode(mode) };
    return createElement("label", {}, createElement("input", properties), mode);
  });
  showMode(initialMode);
  const modeGroup = createElement(".mode-group", { role: "radiogroup", "aria-label": "Kind of input" }, modeLabels);
  return createElement("div", {}, modeGroup, container);
}

function createTablePanel() {
  return createSearchPanel({
    storageKey: "formula.table",
    label: "On each line: the inputs, then the output",
    submitText: "Find the formula",
    examples: TABLE_EXAMPLES,
    options: {
      Width: createOptionSelect("width", WIDTH_OPTIONS),
      Base: createOptionSelect("base", BASE_OPTIONS),
      "First column": createOptionSelect("messages", [
        ["hex", "hexadecimal bytes"],
        ["text", "text"],
      ]),
    },
    search: async (body, output, signal) => renderResult(output, await fetchResult("formula/table", body, signal)),
  });
}

function createExpressionPanel() {
  return createSearchPanel({
    storageKey: "formula.expression",
    label: "An integer expression in C or Python, or one on each line",
    submitText: "Simplify",
    examples: EXPRESSION_EXAMPLES,
    options: {
      Width: createOptionSelect("width", WIDTH_OPTIONS.slice(0, -1), "64 bits"),
      Syntax: createOptionSelect("syntax", [
        ["c", "C"],
        ["python", "Python"],
      ]),
    },
    search: simplifyExpressions,
  });
}

function createSequencePanel() {
  return createSearchPanel({
    storageKey: "formula.sequence",
    label: "Consecutive outputs of a generator",
    submitText: "Predict",
    examples: SEQUENCE_EXAMPLES,
    options: {
      "Values to predict": createElement("input", { type: "number", name: "count", defaultValue: 10, required: true }),
      Base: createOptionSelect("base", BASE_OPTIONS),
    },
    search: async (body, output, signal) => renderResult(output, await fetchResult("formula/sequence", body, signal)),
  });
}

/** For a list of expressions, the server sends a message for each line ahead of the summary. */
async function simplifyExpressions(body, output, signal) {
  const list = createElement("ol.expression-list");
  for await (const message of streamMessages("formula/expression", body, signal)) {
    if (message.lineNumber) {
      const caveat = message.status === "found" ? null : createElement("span.doubt", {}, ` ? ${message.heading}.`);
      const properties = { value: message.lineNumber, title: message.notes.join(" ") };
      list.append(createElement("li", properties, createElement("code", {}, message.formula), caveat));
    } else {
      renderResult(output, message);
    }
    if (list.hasChildNodes() && !list.isConnected) output.append(list);
  }
}

function renderResult(output, result) {
  const answers = result.answers?.length ? createAnswerTable(result.answers) : null;
  const queryPanel = result.solutionKey ? createQueryPanel(result) : null;
  output.replaceChildren(
    createResultCard(result, answers, queryPanel, createNoteList(result.notes)),
    ...createSourceListings(result),
  );
}
