// SVG line charts.
import { createElement, createSvgElement } from "./dom.js";

const VIEW_BOX = "0 0 430 192";
const PLOT_AREA = { left: 52, right: 410, top: 10, bottom: 170 };
const TICK_FRACTIONS = [0, 0.5, 1];
const SERIES_COLOUR_COUNT = 4; // The classes .series0 to .series3 in style.css.
const COMPACT_FORMAT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/**
 * Creates a line chart whose x axis starts at 0. It has a legend if there are several series.
 * @param {Array<{name: string, xValues: number[], yValues: number[]}>} seriesList
 * @param {{xLabel: string, yLabel: string, logScale?: boolean}} options `logScale` applies to the y axis.
 * @returns {HTMLElement}
 */
export function createLineChart(seriesList, { xLabel, yLabel, logScale = false }) {
  const { left, right, top, bottom } = PLOT_AREA;
  const applyScale = logScale ? Math.log10 : Number;
  const allYValues = seriesList.flatMap((series) => series.yValues);
  const maxX = Math.max(1, ...seriesList.flatMap((series) => series.xValues));
  const minScaledY = applyScale(Math.min(...allYValues));
  const scaledYRange = applyScale(Math.max(...allYValues)) - minScaledY;
  const projectX = (value) => left + ((right - left) * value) / maxX;
  const projectY = (value) => bottom - ((bottom - top) * (applyScale(value) - minScaledY)) / (scaledYRange || 1);

  function createTicks(fraction) {
    const xValue = fraction * maxX;
    const scaledY = minScaledY + fraction * scaledYRange;
    const yValue = logScale ? 10 ** scaledY : scaledY;
    const xText = COMPACT_FORMAT.format(xValue);
    const yText = logScale ? yValue.toExponential(0) : COMPACT_FORMAT.format(yValue);
    const y = projectY(yValue);
    return [
      createSvgElement("line", { x1: left, x2: right, y1: y, y2: y }),
      createSvgElement("text", { x: left - 6, y: y + 4, "text-anchor": "end" }, yText),
      createSvgElement("text", { x: projectX(xValue), y: bottom + 16, "text-anchor": "middle" }, xText),
    ];
  }

  function createPolyline({ xValues, yValues }, seriesIndex) {
    const points = xValues.map((xValue, index) => `${projectX(xValue)},${projectY(yValues[index])}`);
    return createSvgElement("polyline", { class: getSeriesClass(seriesIndex), points: points.join(" ") });
  }

  const title = `${yLabel}, by ${xLabel}`;
  const plot = createSvgElement("svg", { viewBox: VIEW_BOX, role: "img", "aria-label": title });
  plot.append(...TICK_FRACTIONS.flatMap(createTicks), ...seriesList.map(createPolyline));
  const legend = seriesList.map(({ name }, index) => createElement(`span.${getSeriesClass(index)}`, {}, name));
  const caption = createElement("figcaption", {}, title, legend.length > 1 && legend);
  return createElement("figure.chart", {}, plot, caption);
}

function getSeriesClass(seriesIndex) {
  return `series${seriesIndex % SERIES_COLOUR_COUNT}`;
}
