// The result of a search: its status, formula, notes, answers and source code.
// Integers arrive as decimal strings, since 64 bits do not fit in a JavaScript number.
import { createCancellableAction } from "./actions.js";
import { fetchResult } from "./api.js";
import { createButton, createElement, createErrorBanner, createTable } from "./dom.js";

const STATUS_SYMBOLS = { found: "✓", undecided: "?", none: "✕" };
const COPY_FEEDBACK_MS = 1500;

/**
 * Creates the card that states a result. Only the status "found" has the colour of a success.
 * @param {{status: "found" | "undecided" | "none", heading: string, formula?: string}} result
 * @param {...*} children Further content.
 * @returns {HTMLElement}
 */
export function createResultCard({ status, heading, formula }, ...children) {
  return createElement(
    `.card.result-card.${status}`,
    {},
    createElement(
      "p.status",
      { role: "status" },
      createElement("span", { "aria-hidden": true }, STATUS_SYMBOLS[status]),
      heading,
    ),
    formula
      ? createElement("p.result", { tabIndex: 0 }, createElement("code", {}, formula.replaceAll("; ", ";\n")))
      : null,
    ...children,
  );
}

/**
 * Creates a list of sentences.
 * @param {string[]} notes
 * @returns {HTMLElement}
 */
export function createNoteList(notes) {
  return createElement(
    "ul.notes",
    {},
    notes.map((note) => createElement("li", {}, note)),
  );
}

/**
 * Creates a collapsed listing for each language, with a button that copies it.
 * @param {{status: string, sourceCode?: Record<string, string>}} result
 * @returns {HTMLElement[]}
 */
export function createSourceListings({ status, sourceCode = {} }) {
  return Object.entries(sourceCode).map(([language, source]) => {
    const title = status === "found" ? `${language} code` : `${language} code (unconfirmed)`;
    const details = createElement(
      "details",
      {},
      createElement("summary", {}, title),
      createElement("pre", { tabIndex: 0 }, source),
    );
    return createElement(
      ".listing",
      {},
      details,
      createCopyButton(`Copy ${language}`, () => source),
    );
  });
}

/**
 * Creates a button that copies text to the clipboard, and reports whether it did.
 * @param {string} text
 * @param {() => string} getContent
 * @returns {HTMLButtonElement}
 */
export function createCopyButton(text, getContent) {
  async function copyContent() {
    try {
      await navigator.clipboard.writeText(getContent());
      button.textContent = "Copied";
    } catch {
      button.textContent = "The browser refused to copy";
    }
    setTimeout(() => (button.textContent = text), COPY_FEEDBACK_MS);
  }

  const button = createButton(text, copyContent, "link");
  return button;
}

/**
 * Creates a table of answers. One that the input doesn't determine is marked, with the reason.
 * @param {Array<{query: string, value: string, hex: string, doubt: string | null}>} answers
 * @returns {HTMLElement}
 */
export function createAnswerTable(answers) {
  const formatValue = ({ value, doubt }) =>
    doubt ? createElement("span.doubt", {}, `${value} ? Uncertain: ${doubt}.`) : createElement("b", {}, value);
  const rows = answers.map((answer) => [answer.query, formatValue(answer), createElement("span.note", {}, answer.hex)]);
  return createElement(".answers", {}, createTable(["For", "Value", "Hexadecimal"], rows));
}

/**
 * Creates a text area whose rows are answered from a formula as they are typed.
 * @param {{solutionKey: string, queryFormat: string, sampleQuery: string}} result
 * @returns {HTMLElement}
 */
export function createQueryPanel({ solutionKey, queryFormat, sampleQuery }) {
  const textArea = createElement("textarea", { name: "queries", rows: 2, spellcheck: false, value: sampleQuery });
  const errorBanner = createErrorBanner();
  const output = createElement("div");
  const answerQueries = createCancellableAction(errorBanner, async (signal) => {
    output.replaceChildren();
    if (!textArea.value.trim()) return;
    const { answers } = await fetchResult("formula/answer", { solutionKey, queries: textArea.value }, signal);
    output.replaceChildren(createAnswerTable(answers));
  });
  textArea.oninput = () => answerQueries();
  answerQueries();

  const label = createElement("span", {}, `Evaluate the formula. On each line: ${queryFormat}`);
  return createElement("div", {}, createElement("label.stacked", {}, label, textArea), errorBanner, output);
}
