// The Recording page: the rule that is inferred from an animation, running beside it.
import { createCancellableAction } from "./actions.js";
import { encodeFile, fetchResult } from "./api.js";
import { createButton, createElement, createErrorBanner, createLabel, createToolbar } from "./dom.js";
import { createFilePicker, downloadFile } from "./files.js";
import { decodeBytes } from "./numeric.js";
import { createReplayView } from "./replay.js";
import { createOptionSelect, readOptions } from "./search-panel.js";
import { createCopyButton, createNoteList, createResultCard } from "./solution.js";

export const INTRODUCTION =
  "Drop a GIF, a video, a .npy array or a space-time image of a cellular automaton. The page finds the grid of cells, " +
  "infers the rule, and runs it from the first frame beside the recording.";

const EXAMPLE_RULES = { "Two states": "B36/S23", "Four states": "345/2/4" };

let openedFile = null; // It survives a change of page.

/**
 * Creates the page, and starts to read the last recording or the first example.
 * @returns {HTMLElement}
 */
export function createPage() {
  const errorBanner = createErrorBanner();
  const output = createElement(".recording");
  const aliveSelect = createOptionSelect("alive", [
    ["light", "light"],
    ["dark", "dark"],
  ]);

  const inferRule = createCancellableAction(errorBanner, async (signal, loadFile) => {
    const status = createElement("p.note.searching", {}, "Reading the recording…");
    output.replaceChildren(status);
    try {
      openedFile = await loadFile(signal);
      const body = { file: await encodeFile(openedFile), fileName: openedFile.name, ...readOptions([aliveSelect]) };
      const result = await fetchResult("recording/infer", body, signal);
      const view = await createReplayView(result);
      signal.throwIfAborted();
      const card = createRuleCard(result, body.fileName);
      output.replaceChildren(card, view);
      // The reasons to doubt a rule belong beside it.
      (result.status === "found" ? output : card).append(createNoteList(result.notes));
    } finally {
      status.remove();
    }
  });

  function openRecording(loadFile) {
    aliveSelect.value = "";
    return inferRule(loadFile);
  }

  const reloadRecording = (signal) => openedFile ?? fetchExample(Object.keys(EXAMPLE_RULES)[0], signal);
  aliveSelect.onchange = () => inferRule(reloadRecording);
  const toolbar = createToolbar(
    createFilePicker("Open a recording", (file) => openRecording(() => file)),
    createLabel("Live cells", aliveSelect),
    createElement("span.note", {}, "Examples"),
    Object.keys(EXAMPLE_RULES).map((name) =>
      createButton(name, () => openRecording((signal) => fetchExample(name, signal)), "chip"),
    ),
  );
  inferRule(reloadRecording);
  return createElement("div", {}, toolbar, errorBanner, output);
}

async function fetchExample(name, signal) {
  const { file } = await fetchResult("recording/example", { rule: EXAMPLE_RULES[name] }, signal);
  return new File([decodeBytes(file)], `${name} (example).gif`);
}

function createRuleCard(result, fileName) {
  const { ruleFile, formula } = result;
  const exportButton = ruleFile
    ? createButton("Download the rule for Golly", () => downloadFile(ruleFile.name, ruleFile.content), "link")
    : createCopyButton("Copy the rule", () => formula);
  return createResultCard(result, createToolbar(createElement("span.note", {}, `From ${fileName}`), exportButton));
}
