// The ring classifier's output: labelled circles over the grid, the prediction, and a score bar for each class.
import { createElement, createSvgElement } from "./dom.js";
import { clamp, computeSum, createRange, formatPercent } from "./numeric.js";

const MIN_SURE_CONFIDENCE = 0.9;
const MAX_BAR_COUNT = 12;
const MAX_LABEL_LENGTH = 10;
const MAX_SHORT_LABEL_LENGTH = 2;

/**
 * @param {object} model The result of `serialize_classifier` in Python.
 * @returns {{overlay: SVGElement, panel: HTMLElement, showMeans: Function, showMessage: Function}}
 *   `showMeans(means, step)` displays each circle's mean, and `showMessage(text)` displays no prediction.
 */
export function createReadout({ classes, circleCentres, circleRadius, fullGridSize, horizon, calibration }) {
  const prediction = createElement("p.result", { role: "status" });
  const bars = createRange(Math.min(classes.length, MAX_BAR_COUNT)).map(createScoreBar);
  const showsAllClasses = bars.length === classes.length;
  const circles = circleCentres.map(([x, y], classIndex) => {
    const outline = createSvgElement("circle", { cx: x, cy: y, r: circleRadius });
    const label = createSvgElement("text", { x, y }, classes[classIndex].slice(0, MAX_LABEL_LENGTH));
    return createSvgElement("g", {}, outline, label);
  });
  const viewBox = [-0.5, -0.5, 1, 1].map((factor) => factor * fullGridSize).join(" ");
  const overlay = createSvgElement("svg", { viewBox, "aria-hidden": true }, circles);
  const hasLongLabels = classes.some((name) => name.length > MAX_SHORT_LABEL_LENGTH);
  overlay.classList.toggle("long-labels", hasLongLabels);
  const note = showsAllClasses
    ? "The mean output in each circle."
    : `The mean output in the ${bars.length} brightest of ${classes.length} circles.`;
  const panel = createElement("div", {}, prediction, bars, createElement("p.note", {}, note));

  function renderScores(means, predictedIndex) {
    const fullScale = Math.max(1, ...means);
    const classIndices = createRange(classes.length);
    if (!showsAllClasses) classIndices.sort((first, second) => means[second] - means[first]);
    bars.forEach((bar, barIndex) => {
      const classIndex = classIndices[barIndex];
      bar.querySelector("span").textContent = classes[classIndex];
      bar.querySelector(".fill").style.width = formatPercent(clamp(means[classIndex] / fullScale, 0, 1));
      bar.querySelector("output").value = means[classIndex].toFixed(2);
      bar.classList.toggle("predicted", classIndex === predictedIndex);
    });
    circles.forEach((circle, classIndex) => circle.classList.toggle("predicted", classIndex === predictedIndex));
  }

  function showMessage(text) {
    renderScores(new Array(classes.length).fill(0), -1);
    prediction.replaceChildren(text);
  }

  function showMeans(means, step) {
    const maxMean = Math.max(...means);
    const noneMean = calibration.threshold ?? -Infinity;
    const predictedIndex = step >= horizon && maxMean >= noneMean ? means.indexOf(maxMean) : -1;
    renderScores(means, predictedIndex);
    if (step < horizon) {
      prediction.replaceChildren(`The prediction is read at step ${horizon}.`);
    } else if (predictedIndex < 0) {
      prediction.replaceChildren(createElement("b", {}, "None"), " of the circles is lit");
    } else {
      const odds = [...means, noneMean].map((mean) => Math.exp(calibration.scale * (mean - maxMean)));
      const confidence = 1 / computeSum(odds);
      const caveat = confidence < MIN_SURE_CONFIDENCE ? " (unsure)" : "";
      // The confidence is valid only at the horizon.
      const detail = step === horizon ? `${formatPercent(confidence)} confidence${caveat}` : `at step ${step}`;
      prediction.replaceChildren(createElement("b", {}, classes[predictedIndex]), ` ${detail}`);
    }
  }

  return { overlay, panel, showMeans, showMessage };
}

function createScoreBar() {
  const track = createElement(".track", {}, createElement(".fill"));
  return createElement(".score-bar", {}, createElement("span"), track, createElement("output"));
}
