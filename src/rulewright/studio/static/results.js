// The view of the recorded results: a table of published figures beside ours, then an entry for each experiment.
import { createLineChart } from "./chart.js";
import { createElement, createTable } from "./dom.js";

/** Section titles by the first word of an experiment's name, ignoring "speed-". */
const SECTION_TITLES = {
  life: "Life",
  signals: "Signals",
  ring: "Ring",
  grow: "Grow",
  neural: "Neural automata",
  bits: "Bits",
  checksums: "Bits",
  features: "Speed",
  brief: "Speed",
  gpu: "Speed",
};
const OTHER_SECTION_TITLE = "Other";
const FRAGMENT_PREFIX = "#results/";

/**
 * Creates the view, and expands the experiment that the URL's fragment names, now and whenever it changes.
 * @param {{experiments: object[]}} results The result of `serialize_results` in Python.
 * @returns {HTMLElement}
 */
export function createView({ experiments }) {
  const experimentsBySection = Object.groupBy(experiments, getSectionTitle);
  const sectionTitles = [...new Set([...Object.values(SECTION_TITLES), OTHER_SECTION_TITLE])].filter(
    (title) => experimentsBySection[title],
  );
  const sortedExperiments = sectionTitles.flatMap((title) => experimentsBySection[title]);
  const entries = new Map(experiments.map((experiment) => [experiment.name, createExperimentEntry(experiment)]));
  const sections = sectionTitles.map((title) => {
    const sectionEntries = experimentsBySection[title].map(({ name }) => entries.get(name));
    return createElement("section", {}, createElement("h3", {}, title), sectionEntries);
  });
  const view = createElement(
    ".results",
    {},
    createComparisonTable(sortedExperiments.filter(({ published }) => published)),
    createElement("h2", {}, `All ${experiments.length} experiments`),
    sections,
  );

  function expandLinkedEntry() {
    if (!view.isConnected) return removeEventListener("hashchange", expandLinkedEntry);
    const entry = entries.get(location.hash.slice(FRAGMENT_PREFIX.length));
    if (!entry) return;
    entry.expand();
    entry.scrollIntoView();
  }

  addEventListener("hashchange", expandLinkedEntry);
  view.onclick = ({ target }) => {
    if (target.hash === location.hash) expandLinkedEntry(); // The fragment does not change on a second click.
  };
  requestAnimationFrame(expandLinkedEntry);
  return view;
}

function getSectionTitle({ name }) {
  const [firstWord] = name.replace("speed-", "").split("-");
  return SECTION_TITLES[firstWord] ?? OTHER_SECTION_TITLE;
}

/** The rest of an experiment's title names the models that it produces. */
function getShortTitle({ title }) {
  return title.split(/;| \(read from/)[0];
}

function createComparisonTable(experiments) {
  const rows = experiments.map((experiment) => [
    createElement("a", { href: FRAGMENT_PREFIX + experiment.name }, getShortTitle(experiment)),
    experiment.published,
    experiment.headline ?? "See the experiment.",
  ]);
  return createElement(".card.published-comparison", {}, createTable(["Experiment", "Published", "Ours"], rows));
}

function createExperimentEntry(experiment) {
  const heading = [getShortTitle(experiment), " ", createElement("code", {}, experiment.name)];
  return createLazyDetails("details.experiment", heading, () => createExperimentCard(experiment));
}

/** The content is built when it is first expanded, which keeps the page quick to load. */
function createLazyDetails(selector, heading, createContent) {
  const details = createElement(selector, {}, createElement("summary", {}, heading));

  function expand() {
    if (details.children.length === 1) details.append(createContent());
    details.open = true;
  }

  details.ontoggle = () => details.open && expand();
  return Object.assign(details, { expand });
}

function createExperimentCard({ published, result }) {
  const { summary, command, machine, ...details } = result;
  const summaryRows = Array.isArray(summary) ? summary : Object.entries(summary).map(convertMetricToRow);
  const detailTables = Object.entries(details)
    .filter(([, value]) => Array.isArray(value) && value.length > 0)
    .map(([name, rows]) => createLazyDetails("details", `${name} (${rows.length})`, () => createResultTable(rows)));
  return createElement(
    "article.card",
    {},
    published && createElement("p.published", {}, createElement("b", {}, "Published: "), published),
    createResultTable(summaryRows),
    createCurveChart(details),
    detailTables,
    createElement("p.note", {}, createElement("code", {}, command), ` ${describeDuration(result)} on ${machine}.`),
  );
}

/** A run that resumed from a checkpoint records only its last part in `seconds`, but its curve covers all of it. */
function describeDuration({ seconds, summary, curve }) {
  const trainingSeconds = summary["training seconds"] ?? curve?.seconds?.at(-1) ?? 0;
  if (trainingSeconds <= seconds) return `took ${formatDuration(seconds)}`;
  return `took ${formatDuration(trainingSeconds)} of training, plus evaluation,`;
}

function formatDuration(seconds) {
  if (seconds < 100) return `${seconds.toLocaleString("en", { maximumSignificantDigits: 2 })} seconds`;
  return seconds < 6000 ? `${Math.round(seconds / 60)} minutes` : `${(seconds / 3600).toFixed(1)} hours`;
}

/** A metric whose value is an object gets a column for each of its keys. */
function convertMetricToRow([metric, value]) {
  return value?.constructor === Object ? { metric, ...value } : { metric, value };
}

function createResultTable(rows) {
  const keys = [...new Set(rows.flatMap(Object.keys))];
  const columnNames = keys.map((key) => key.replaceAll("_", " "));
  const cells = rows.map((row) => keys.map((key) => formatValue(row[key])));
  return createTable(columnNames, cells);
}

/** A result may have one `curve`, or `curves` by name. Each maps column names to values: x is first and y is last. */
function createCurveChart({ curve, curves }) {
  if (!curves && !curve) return null;
  const namedCurves = Object.entries(curves ?? { curve });
  const [, firstCurve] = namedCurves[0];
  const xLabel = Object.keys(firstCurve).at(0);
  const yLabel = Object.keys(firstCurve).at(-1);
  const seriesList = namedCurves.map(([name, columns]) => ({
    name,
    xValues: columns[xLabel],
    yValues: columns[yLabel],
  }));
  return createLineChart(seriesList, { xLabel, yLabel });
}

function formatValue(value) {
  if (value === null || value === undefined) return "–";
  if (Array.isArray(value)) return value.map(formatValue).join(", ");
  switch (typeof value) {
    case "object":
      return Object.entries(value)
        .map(([key, item]) => `${key}: ${formatValue(item)}`)
        .join("; ");
    case "number":
      return value.toLocaleString("en", { maximumFractionDigits: 6 });
    case "boolean":
      return value ? "yes" : "no";
    default:
      return value;
  }
}
