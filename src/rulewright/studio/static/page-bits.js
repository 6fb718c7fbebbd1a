// The Bits page: the network's prediction for one query, round by round, and the formula search.
// Integers arrive as decimal strings, since 64 bits do not fit in a JavaScript number.
import { createCancellableAction } from "./actions.js";
import { encodeFile, fetchResult } from "./api.js";
import { createLegend } from "./canvas.js";
import { createButton, createElement, createErrorBanner, createLabel, createSelect, createToolbar } from "./dom.js";
import { createFilePicker } from "./files.js";
import { formatPercent } from "./numeric.js";
import { createNoteList, createSourceListings, createResultCard } from "./solution.js";

export const INTRODUCTION =
  "Type a rule in a and b, or drop a table. The network receives only examples of it, and predicts the output for " +
  "your query bit by bit. It can be wrong; once a formula is found, the answer comes from that.";

const EXAMPLE_RULES = ["a + b", "a > b ? a - b : a + b", "a & a - 1", "(a ^ a >> 5) * 0x45d9"];
const WIDTHS = [8, 16, 32];
const DEFAULT_WIDTH = 16;
const FADE_IN_MS = 200;
const ROUND_DELAY_MS = 90;
const SEARCH_DESCRIPTION =
  "The search is independent of the network. It looks for a short formula that fits every row, for up to ten seconds.";
const LEGEND_ENTRIES = [
  [[255, 176, 46], "a bit that is 1"],
  [[212, 53, 64], "an incorrect bit"],
];
const ROW_DESCRIPTION = "Faint bits have low confidence. “Lookup” is a baseline that uses no network.";

/**
 * Creates the page with a prediction for the first example rule.
 * @param {{models: object}} catalogue The result of the `catalogue` endpoint.
 * @returns {HTMLElement}
 */
export function createPage({ models }) {
  const errorBanner = createErrorBanner();
  const searchErrorBanner = createErrorBanner();
  const summary = createElement("p.result.answer", { role: "status" });
  const bitRows = createElement(".bit-rows");
  const formulaPanel = createElement(".formula");
  const ruleInput = createElement("input.wide", { name: "rule", value: EXAMPLE_RULES[0], spellcheck: false });
  const queryInput = createElement("input", { name: "query", placeholder: "random", size: 18 });
  const widthSelect = createSelect("width", WIDTHS, {
    value: DEFAULT_WIDTH,
    onChange: () => selectRule(ruleInput.value),
  });
  const widthLabel = createLabel("Bit width", widthSelect);
  const modelSelect = createSelect("model", models.bits, { onChange: () => answerQuery() });
  let tableFile = null; // An opened table replaces the rule as the source of examples.
  let solutionKey = null; // Set while a formula that was found for the current examples is displayed.
  let latestPrediction = null;

  async function getExampleSource() {
    if (!tableFile) return { rule: ruleInput.value, width: Number(widthSelect.value) };
    return { file: await encodeFile(tableFile), fileName: tableFile.name };
  }

  function clearAnswer() {
    summary.replaceChildren();
    bitRows.replaceChildren();
  }

  const answerQuery = createCancellableAction(errorBanner, async (signal, canReusePrediction = false) => {
    const fetchFormulaAnswer = async (queries) =>
      (await fetchResult("formula/answer", { solutionKey, queries }, signal)).answers[0];
    const query = queryInput.value.trim();
    const status = createElement("span.searching", {}, "Predicting…");
    clearAnswer();
    summary.append(status);
    try {
      // The formula is asked first, since it also accepts tables and queries that the network doesn't.
      let formulaAnswer = solutionKey && query ? await fetchFormulaAnswer(query) : null;
      if (formulaAnswer) renderFormulaAnswer(summary, formulaAnswer);

      if (!canReusePrediction || latestPrediction?.typedQuery !== query) {
        const body = { ...(await getExampleSource()), model: modelSelect.value, query };
        latestPrediction = null;
        latestPrediction = { ...(await fetchResult("bits/ask", body, signal)), typedQuery: query };
      }
      if (solutionKey) formulaAnswer ??= await fetchFormulaAnswer(latestPrediction.query);
      if (formulaAnswer) renderFormulaAnswer(summary, formulaAnswer, latestPrediction);
      else renderNetworkAnswer(summary, latestPrediction);
      renderBitRows(bitRows, latestPrediction, formulaAnswer);
    } finally {
      status.remove();
    }
  });

  const findFormula = createCancellableAction(searchErrorBanner, async (signal) => {
    const status = createElement("p.note.searching", {}, "Searching…");
    formulaPanel.replaceChildren(status);
    try {
      const solution = await fetchResult("bits/solve", await getExampleSource(), signal);
      formulaPanel.replaceChildren(
        createResultCard(solution, createNoteList(solution.notes)),
        ...createSourceListings(solution),
      );
      solutionKey = solution.status === "found" ? solution.solutionKey : null;
      answerQuery(true);
    } finally {
      status.remove();
    }
  });

  /** Discards every result and search that belongs to the previous examples. */
  function setTableFile(file) {
    tableFile = file;
    solutionKey = null;
    latestPrediction = null;
    answerQuery.cancel();
    findFormula.cancel();
    clearAnswer();
    formulaPanel.replaceChildren();
    widthLabel.hidden = file !== null; // A table's values determine its width.
    ruleInput.placeholder = file ? `the rows of ${file.name}` : "";
  }

  function openTable(file) {
    setTableFile(file);
    ruleInput.value = "";
    queryInput.value = "";
    return answerQuery();
  }

  function selectRule(rule) {
    setTableFile(null);
    ruleInput.value = rule;
    answerQuery();
  }

  function selectExampleRule(rule) {
    queryInput.value = ""; // The example may have another number of inputs.
    selectRule(rule);
  }

  ruleInput.oninput = () => setTableFile(null);
  const queryForm = createElement(
    "form.controls",
    {},
    createLabel("Rule", ruleInput),
    widthLabel,
    createLabel("Query", queryInput),
    createElement("button.primary", {}, "Predict"),
  );
  queryForm.onsubmit = (event) => {
    event.preventDefault();
    answerQuery();
  };
  const toolbar = createToolbar(
    EXAMPLE_RULES.map((rule) => createButton(rule, () => selectExampleRule(rule), "chip")),
    createFilePicker("Open a table", openTable),
    modelSelect.length > 1 && createLabel("Model", modelSelect),
  );
  answerQuery();
  return createElement(
    "div",
    {},
    queryForm,
    toolbar,
    errorBanner,
    createElement(
      ".card",
      {},
      summary,
      bitRows,
      createLegend(LEGEND_ENTRIES),
      createElement("p.note", {}, ROW_DESCRIPTION),
    ),
    createElement("h2", {}, "Formula search"),
    createElement("p", {}, SEARCH_DESCRIPTION),
    createToolbar(createButton("Find the formula", () => findFormula(), "primary")),
    searchErrorBanner,
    formulaPanel,
  );
}

function renderFormulaAnswer(summary, { query, value, doubt }, { expected, width } = {}) {
  summary.replaceChildren(createElement("b", {}, value), ` from the formula, for ${query}. `);
  if (expected && BigInt.asUintN(width, BigInt(value)) !== BigInt(expected.value)) {
    summary.append(createIncorrectNote(expected));
  } else if (doubt) {
    summary.append(createElement("span.doubt", {}, `Uncertain: ${doubt}.`));
  }
}

function createIncorrectNote(expected) {
  return createElement("span.incorrect", {}, `It is incorrect: the output is ${expected.value}.`);
}

function renderNetworkAnswer(summary, { value, confidence, exampleCount, expected, width }) {
  const evidence = `with ${formatPercent(confidence)} confidence, from ${exampleCount} examples in ${width} bits.`;
  let check = createElement("span.doubt", {}, "It is unchecked: the table has no row for this query.");
  if (expected?.value === value) check = "It is correct.";
  else if (expected) check = createIncorrectNote(expected);
  const valueElement = createElement(expected?.value === value ? "b" : "b.unconfirmed", {}, value);
  summary.replaceChildren(valueElement, ` from the network, ${evidence} `, check);
}

/** Shows the query's inputs, the prediction after each round, the lookup baseline and the expected output. */
function renderBitRows(container, { inputs, roundProbabilities, value, lookup, expected, width }, formulaAnswer) {
  const reference = expected ?? (formulaAnswer && convertAnswerToBits(formulaAnswer, width));
  const expectedBits = reference?.bits;
  const inputRows = inputs.map((input) => createBitRow(input.name, input.bits, input.value));
  const roundRows = roundProbabilities.map((probabilities, roundIndex) => {
    if (roundIndex === roundProbabilities.length - 1)
      return createBitRow("network", probabilities, value, expectedBits);
    return createBitRow(`round ${roundIndex + 1}`, probabilities, "", expectedBits);
  });
  const referenceRows = [createBitRow("lookup", lookup.bits, lookup.value, expectedBits)];
  if (reference) referenceRows.push(createBitRow(expected ? "expected" : "formula", expectedBits, reference.value));

  container.replaceChildren(...[inputRows, roundRows, referenceRows].map((rows) => createElement("section", {}, rows)));
  roundRows.forEach((row, roundIndex) => {
    row.animate({ opacity: [0, 1] }, { duration: FADE_IN_MS, delay: ROUND_DELAY_MS * roundIndex, fill: "backwards" });
  });
}

/** Returns the answer with its lowest `width` bits, most significant first. */
function convertAnswerToBits({ value }, width) {
  const digits = BigInt.asUintN(width, BigInt(value)).toString(2).padStart(width, "0");
  return { value, bits: [...digits].map(Number) };
}

/** `probabilities` are of each bit being 1, most significant first. A bit's opacity rises with its confidence. */
function createBitRow(name, probabilities, valueText, expectedBits) {
  const bitElements = probabilities.map((probability, index) => {
    const bit = Number(probability > 0.5);
    const confidence = Math.max(probability, 1 - probability);
    const element = createElement(".bit", { title: `${formatPercent(confidence)} confidence` }, bit);
    element.classList.toggle("set", bit === 1);
    element.classList.toggle("incorrect", expectedBits !== undefined && bit !== expectedBits[index]);
    element.style.opacity = 0.2 + 1.6 * (confidence - 0.5);
    return element;
  });
  return createElement(
    ".bit-row",
    {},
    createElement("span", {}, name),
    createElement(".bits", {}, bitElements),
    createElement("output", {}, valueText),
  );
}
