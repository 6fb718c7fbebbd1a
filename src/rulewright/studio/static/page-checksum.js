// The Checksum page: the frames with their checksum marked, and an editor that recomputes it.
import { createCancellableAction } from "./actions.js";
import { fetchResult } from "./api.js";
import { createElement, createErrorBanner } from "./dom.js";
import { CAPTURE_EXAMPLES } from "./examples.js";
import { formatCount } from "./numeric.js";
import { createOptionSelect, createSearchPanel } from "./search-panel.js";
import { createCopyButton, createNoteList, createSourceListings, createResultCard } from "./solution.js";

export const INTRODUCTION =
  "Paste whole frames as your tool prints them, or drop a log. The search finds where the checksum is, which bytes " +
  "it covers and how it is computed. Twenty to forty distinct frames are usually enough.";

const NOTATION_OPTIONS = [
  ["hex", "hexadecimal"],
  ["bits", "bits"],
  ["decimal", "decimal bytes"],
  ["digits", "decimal numbers"],
  ["text", "text"],
];

/**
 * Creates the page with its search running.
 * @returns {HTMLElement}
 */
export function createPage() {
  const createNumberInput = (name) => createElement("input", { type: "number", name, placeholder: "any" });
  return createSearchPanel({
    storageKey: "checksum",
    label: "Frames, one on each line",
    submitText: "Find the checksum",
    examples: CAPTURE_EXAMPLES,
    options: {
      Notation: createOptionSelect("notation", NOTATION_OPTIONS),
      "Checksum position (from 0)": createNumberInput("position"),
      "Checksum width in bits": createNumberInput("width"),
    },
    search: async (body, output, signal) => renderResult(output, await fetchResult("checksum/find", body, signal)),
  });
}

function renderResult(output, result) {
  const { status, frames, frameCount } = result;
  const countText = `${formatCount(frames.length)} distinct frames of the ${formatCount(frameCount)} that were read`;
  const caption = createElement("p.note", {}, frames.length < frameCount ? `The first ${countText}.` : "");
  const frameList = createFrameList(frames);
  frameList.classList.add("captured");
  const hasChecksum = status !== "none";
  output.replaceChildren(
    createResultCard(
      result,
      hasChecksum && createLegend(),
      frameList,
      caption,
      hasChecksum && createFrameEditor(result),
    ),
    ...createSourceListings(result),
    createNoteList(result.notes),
  );
}

function createLegend() {
  const entries = { checksum: "checksum", covered: "covered by it", other: "not covered" };
  const keys = Object.entries(entries).map(([role, text]) => createElement(`span.${role}`, {}, text));
  return createElement("p.frame-legend", {}, keys);
}

/** Lists frames by line number, with each run of digits coloured by its role. */
function createFrameList(frames) {
  const rows = frames.map(({ lineNumber, identifier, runs, doubt }) =>
    createElement(
      "li",
      { value: lineNumber },
      identifier && createElement("span.note", {}, `ID ${identifier}  `),
      runs.map(({ role, text }) => createElement(`span.${role}`, {}, text)),
      doubt && createElement("span.doubt", {}, `? ${doubt}`),
    ),
  );
  return createElement("ol.frames", { tabIndex: 0 }, rows);
}

function createFrameEditor({ solutionKey, sampleLine, notation }) {
  const textArea = createElement("textarea", {
    name: "edited",
    rows: 2,
    wrap: "off",
    spellcheck: false,
    value: sampleLine,
  });
  const errorBanner = createErrorBanner();
  const output = createElement(".fixed-frames");

  const fixFrames = createCancellableAction(errorBanner, async (signal) => {
    output.replaceChildren();
    if (!textArea.value.trim()) return;
    const fixed = await fetchResult("checksum/fix", { solutionKey, text: textArea.value }, signal);
    const lines = fixed.frames.map(({ line }) => line).join("\n");
    const copyText = `Copy the repaired frames${fixed.frames.some(({ doubt }) => doubt) ? " (unconfirmed)" : ""}`;
    output.replaceChildren(
      createFrameList(fixed.frames),
      createCopyButton(copyText, () => lines),
    );
    // The list is in hexadecimal for these notations.
    if (["bits", "decimal"].includes(notation)) output.lastChild.before(createElement("pre", { tabIndex: 0 }, lines));
  });
  textArea.oninput = () => fixFrames();
  fixFrames();

  const label = createElement("span", {}, "Edit a frame. Its checksum is recomputed below.");
  return createElement("div", {}, createElement("label.stacked", {}, label, textArea), errorBanner, output);
}
