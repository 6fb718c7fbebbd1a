// The comparison page: the accuracy and speed of every Life model on the same grids.
import { createCancellableAction } from "./actions.js";
import { fetchResult } from "./api.js";
import { createElement, createErrorBanner, createForm, createLabel, createTable } from "./dom.js";
import { createGridSizeSelect } from "./life.js";
import { formatCount } from "./numeric.js";

export const INTRODUCTION =
  "Each model runs five generations of three random grids, and a glider, and is checked against Life (B3/S23). " +
  "A cell has 512 possible neighbourhoods.";

const GRID_SIZES = [16, 32, 64, 128, 256];
const DEFAULT_GRID_SIZE = 32;
const COLUMN_NAMES = ["model", "parameters", "correct of 512", "glider", "wrong cells", "µs per step"];
const TABLE_NOTE =
  "* Only the adapter, without the language model that it is added to. The time is that of its proved rule table.";

/**
 * Creates the page and starts the comparison at the default grid size.
 * @returns {HTMLElement}
 */
export function createPage() {
  const errorBanner = createErrorBanner();
  const tableContainer = createElement(".comparison.card");
  const compareModels = createCancellableAction(errorBanner, async (signal) => {
    tableContainer.replaceChildren(createElement("p.note", {}, "Running the models…"));
    try {
      const { rows } = await fetchResult("life/compare", { size: Number(sizeSelect.value) }, signal);
      tableContainer.replaceChildren(createTable(COLUMN_NAMES, rows.map(formatRow)));
    } catch (error) {
      if (!signal.aborted) tableContainer.replaceChildren();
      throw error;
    }
  });
  const sizeSelect = createGridSizeSelect(GRID_SIZES, { value: DEFAULT_GRID_SIZE, onChange: () => compareModels() });
  const form = createForm(
    compareModels,
    createLabel("Grid size", sizeSelect),
    createElement("button.primary", {}, "Compare"),
  );

  compareModels();
  return createElement("div", {}, form, errorBanner, tableContainer, createElement("p.note", {}, TABLE_NOTE));
}

function formatRow(row) {
  const microseconds = (1e6 * row.secondsPerGeneration).toLocaleString("en", { maximumSignificantDigits: 3 });
  const parameters = row.parameterCount ? formatCount(row.parameterCount) : "–";
  return [
    row.title,
    row.isLanguageModel ? `${parameters}*` : parameters,
    row.correctCount ?? "–",
    row.preservesGlider ? "kept" : "lost",
    formatCount(row.incorrectCellCount),
    microseconds,
  ];
}
