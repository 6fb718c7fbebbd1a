// The user actions that feature_pages.py times in the studio. Each ends when its result is on the page.

const POLL_INTERVAL_MS = 10; // Polling on every animation frame would keep a core busy with rendering.
const TIMEOUT_MS = 120_000;

const ACTIONS = {
  "life run": async ({ isLarge }) => {
    selectOption("size", isLarge ? 256 : 64);
    await runSteps(100);
  },
  "life learn": async () => {
    await waitForNewText(".model-status", "It implements B", () => clickButton("Train"));
  },
  "life infer, a GIF": (options) => openFile(options, ".recording .result-card"),
  "life compare": async ({ isLarge }) => {
    await waitForNewText(".comparison", "parameters", () => selectOption("size", isLarge ? 256 : 64));
  },
  "signals run": async ({ isLarge }) => {
    await runSteps(isLarge ? 500 : 50);
  },
  "signals train": async () => {
    selectOption("method", "published");
    await waitForNewText(".training-status", "Held-out", () => clickButton("Train"));
  },
  "ring classify": async (options) => {
    await waitForNewText(".result", "confidence", () => openFile(options, ".result"));
  },
  grow: async () => {
    await runSteps(96);
  },
  "bits ask": (options) => openFile(options, ".bit-rows > *"),
  "bits solve": (options) => openFile(options, ".result-card.found"),
  "bits solve, a CRC": (options) => openFile(options, ".result-card.found"),
  "bits checksum": (options) => openFile(options, ".result-card.found"),
  "bits simplify": async (options) => {
    selectMode("Expression");
    await openFile(options, ".search-output code");
  },
  "bits predict": async (options) => {
    selectMode("Sequence");
    await openFile(options, ".result-card.found");
  },
};

function clickButton(text) {
  const buttons = [...document.querySelectorAll("button")];
  buttons.find((button) => button.textContent === text).click();
}

function selectOption(name, value) {
  const select = document.querySelector(`[name=${name}]`);
  select.value = value;
  select.dispatchEvent(new Event("change"));
}

function selectMode(text) {
  const labels = [...document.querySelectorAll(".mode-group label")];
  labels.find((label) => label.textContent === text).click();
}

/** Opens a file in the page, and checks that the page then has an element at `resultSelector`. */
async function openFile({ fileName, fileBase64 }, resultSelector) {
  const transfer = new DataTransfer();
  transfer.items.add(new File([Uint8Array.fromBase64(fileBase64)], fileName));
  const input = document.querySelector("input[type=file]");
  input.files = transfer.files;
  await input.onchange();
  if (!document.querySelector(resultSelector)) throw new Error(`${fileName} gave no ${resultSelector}`);
}

async function runSteps(stepCount) {
  for (let step = 0; step < stepCount; step++) {
    await clickButton("Step"); // Awaiting lets the microtasks of an async click handler run.
  }
}

/** Empties the element at `selector`, calls `trigger`, and waits until the element contains `expectedText`. */
async function waitForNewText(selector, expectedText, trigger) {
  document.querySelector(selector).textContent = "";
  trigger();
  const deadline = performance.now() + TIMEOUT_MS;
  while (!document.querySelector(selector)?.textContent.includes(expectedText)) {
    if (performance.now() > deadline) throw new Error(`${selector} does not contain "${expectedText}"`);
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
  }
}

/**
 * Runs a feature's action once.
 * @param {{feature: string, isLarge: boolean, fileName?: string, fileBase64?: string}} options
 * @returns {Promise<number>} The elapsed time in seconds.
 */
globalThis.measureActionSeconds = async (options) => {
  const startTime = performance.now();
  await ACTIONS[options.feature](options);
  return (performance.now() - startTime) / 1000;
};
