// DOM builders and form controls. Strings become text nodes and are never parsed as HTML, so user input is safe.

const NUMERIC_CELL_PATTERN = /^[-−–\d.,%×* ]+(µs|ms|ns|s)?$/;

/**
 * Creates an HTML element.
 * @param {string} selector A tag name and classes, such as "p.note". The tag name defaults to "div".
 * @param {object} [properties] DOM properties. `role` and hyphenated names are set as attributes.
 * @param {...*} children Nodes, strings or arrays of them. `null`, `undefined` and `false` are skipped.
 * @returns {HTMLElement}
 */
export function createElement(selector, properties = {}, ...children) {
  const [tagName, ...classNames] = selector.split(".");
  const element = document.createElement(tagName || "div");
  element.classList.add(...classNames);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") {
      element.setAttribute(name, value);
    } else {
      element[name] = value;
    }
  }
  element.append(...children.flat(2).filter((child) => child != null && child !== false));
  return element;
}

/**
 * Creates an SVG element.
 * @param {string} tagName
 * @param {object} [attributes]
 * @param {...*} children Nodes, strings or arrays of them.
 * @returns {SVGElement}
 */
export function createSvgElement(tagName, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tagName);
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, value);
  }
  element.append(...children.flat());
  return element;
}

/**
 * Creates a button that does not submit its form.
 * @param {string} text
 * @param {(event: MouseEvent) => void} onClick
 * @param {"secondary" | "primary" | "chip" | "link"} [variant] The CSS class.
 * @returns {HTMLButtonElement}
 */
export function createButton(text, onClick, variant = "secondary") {
  return createElement(`button.${variant}`, { type: "button", onclick: onClick }, text);
}

/**
 * Wraps form controls in a label.
 * @param {string} text
 * @param {...HTMLElement} controls
 * @returns {HTMLLabelElement}
 */
export function createLabel(text, ...controls) {
  return createElement("label", {}, createElement("span", {}, text), ...controls);
}

/**
 * Creates a figure with a caption below its content.
 * @param {string | Node} caption
 * @param {Node} content
 * @returns {HTMLElement}
 */
export function createFigure(caption, content) {
  return createElement("figure", {}, content, createElement("figcaption", {}, caption));
}

/**
 * Creates a row of controls that wraps on narrow screens.
 * @param {...*} controls Children, as for `createElement`.
 * @returns {HTMLElement}
 */
export function createToolbar(...controls) {
  return createElement(".controls", {}, ...controls);
}

/**
 * Creates a drop-down list.
 * @param {string} name
 * @param {Record<string, string> | Array<string | number>} options Labels by value, or a list of values.
 * @param {{value?: string | number, onChange?: (value: string) => void}} [settings] `value` is the initial selection.
 * @returns {HTMLSelectElement}
 */
export function createSelect(name, options, { value, onChange } = {}) {
  const select = createElement("select", { name, onchange: () => onChange?.(select.value) });
  const entries = Array.isArray(options) ? options.map((option) => [option, option]) : Object.entries(options);
  for (const [optionValue, label] of entries) {
    select.append(createElement("option", { value: optionValue }, label));
  }
  if (value !== undefined) select.value = value;
  return select;
}

/**
 * Creates a labelled integer slider that displays its value.
 * @param {string} text The label. In lower case it is also the input's name.
 * @param {{min: number, max: number, value: number, onInput: (value: number) => void}} settings
 * @returns {HTMLLabelElement & {setValue: (value: number) => void}} `setValue` does not call `onInput`.
 */
export function createSlider(text, { min, max, value, onInput }) {
  const output = createElement("output", {}, value);
  const input = createElement("input", { type: "range", name: text.toLowerCase(), min, max, value });
  input.oninput = () => {
    output.value = input.value;
    onInput(Number(input.value));
  };

  function setValue(newValue) {
    input.value = newValue;
    output.value = newValue;
  }

  return Object.assign(createLabel(text, input, output), { setValue });
}

/**
 * Creates a horizontally scrollable table whose numeric cells are right-aligned.
 * @param {string[]} columnNames
 * @param {Array<Array<string | number>>} rows
 * @returns {HTMLElement}
 */
export function createTable(columnNames, rows) {
  const getAlignment = (value) => ({ className: NUMERIC_CELL_PATTERN.test(value) ? "number" : "" });
  const createCell = (value) => createElement("td", getAlignment(value), value);
  const headerCells = columnNames.map((name, column) => createElement("th", getAlignment(rows[0]?.[column]), name));
  const bodyRows = rows.map((row) => createElement("tr", {}, row.map(createCell)));
  const header = createElement("thead", {}, createElement("tr", {}, headerCells));
  const body = createElement("tbody", {}, bodyRows);
  return createElement(".scrollable", { tabIndex: 0 }, createElement("table", {}, header, body));
}

/**
 * Creates an element for error messages, which is hidden while it is empty. Put it directly after the controls that can
 * cause its errors.
 * @param {...HTMLElement} causes Controls, or containers of them. Any input to one of them clears the message.
 * @returns {HTMLElement & {catchErrors: (handler: Function) => Function, clear: () => void}} `catchErrors` wraps
 *   `handler` in an async function that clears the banner, and then displays any error that `handler` throws.
 */
export function createErrorBanner(...causes) {
  const banner = createElement("p.error", { role: "alert" });

  function clear() {
    banner.textContent = "";
  }

  function catchErrors(handler) {
    return async (...handlerArguments) => {
      clear();
      try {
        return await handler(...handlerArguments);
      } catch (error) {
        if (error.name === "AbortError") return;
        banner.textContent = error.message;
        // Scrolling would move a field away while the user types in it.
        if (!document.activeElement?.matches("textarea")) banner.scrollIntoView({ block: "nearest" });
      }
    };
  }

  for (const cause of causes) cause.addEventListener("input", clear);
  return Object.assign(banner, { catchErrors, clear });
}

/**
 * Creates the Run/Pause and Step buttons of a simulation. Playback stops when they are removed from the document.
 * @param {() => void | Promise<void>} runStep Advances the simulation by one step.
 * @param {number} intervalMs The minimum time between steps during playback.
 * @returns {{buttons: HTMLButtonElement[], setPlaying: (isPlaying: boolean) => void, autoplay: () => void}}
 *   `autoplay` starts playback unless the user prefers reduced motion.
 */
export function createPlaybackControls(runStep, intervalMs) {
  let latestPlaybackId = 0;
  const playButton = createButton("Run", () => setPlaying(playButton.textContent === "Run"), "primary");
  const stepButton = createButton("Step", () => {
    setPlaying(false);
    runStep();
  });

  function waitForInterval() {
    return new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve), intervalMs));
  }

  async function setPlaying(isPlaying) {
    const playbackId = ++latestPlaybackId;
    playButton.textContent = isPlaying ? "Pause" : "Run";
    try {
      while (isPlaying && playbackId === latestPlaybackId) {
        await Promise.all([runStep(), waitForInterval()]);
        if (!playButton.isConnected) return;
      }
    } finally {
      if (playbackId === latestPlaybackId) playButton.textContent = "Run";
    }
  }

  function autoplay() {
    if (!matchMedia("(prefers-reduced-motion)").matches) setPlaying(true);
  }

  return { buttons: [playButton, stepButton], setPlaying, autoplay };
}

/**
 * Wraps an action as a click or submit handler that marks its button as busy, and ignores it, until the action ends.
 * @param {() => Promise<void>} action
 * @returns {(event: Event) => Promise<void>}
 */
export function withBusyState(action) {
  return async (event) => {
    const button = event.submitter ?? event.currentTarget;
    event.preventDefault();
    if (button.ariaBusy === "true") return;
    button.ariaBusy = true;
    try {
      await action();
    } finally {
      button.ariaBusy = false;
    }
  };
}

/**
 * Creates a toolbar that is a form, whose submit button is busy while `onSubmit` runs.
 * @param {() => Promise<void>} onSubmit
 * @param {...HTMLElement} controls
 * @returns {HTMLFormElement}
 */
export function createForm(onSubmit, ...controls) {
  return createElement("form.controls", { onsubmit: withBusyState(onSubmit) }, ...controls);
}
