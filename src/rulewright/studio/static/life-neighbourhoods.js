// A figure of all 512 neighbourhoods, each a 3×3 tile that is coloured by its next state or as an error of the model.
import { createGridCanvas, createLegend, paintGrid } from "./canvas.js";
import { createElement, createFigure } from "./dom.js";
import { BIT_OFFSETS } from "./life-grid.js";

const NEIGHBOURHOOD_COUNT = 512;
const BORDER_COLOUR = [16, 18, 26];
const TILE_PALETTES = {
  nextAlive: { label: "the centre cell becomes alive", dead: [22, 84, 62], alive: [94, 234, 170] },
  nextDead: { label: "it becomes dead", dead: [38, 42, 54], alive: [112, 120, 138] },
  incorrect: { label: "the model is incorrect", dead: [130, 28, 40], alive: [255, 110, 110] },
  undetermined: { label: "undetermined", dead: [96, 70, 20], alive: [255, 176, 46] },
};
const TILE_PITCH = 4; // In pixels: three cells and a border.
const NARROW_SCREEN_WIDTH = 720; // In CSS pixels, as in style.css.

/**
 * @param {import("./life.js").LifeModel} model
 * @returns {HTMLElement}
 */
export function createNeighbourhoodFigure({ modelTable, referenceTable, undeterminedNeighbourhoods }) {
  const canvas = createGridCanvas("The 512 neighbourhoods");
  const undetermined = new Set(undeterminedNeighbourhoods);
  const tilesPerRow = innerWidth < NARROW_SCREEN_WIDTH ? 32 : 64;
  const width = TILE_PITCH * tilesPerRow + 1;
  const height = (TILE_PITCH * NEIGHBOURHOOD_COUNT) / tilesPerRow + 1;

  function selectPalette(neighbourhoodIndex) {
    if (undetermined.has(neighbourhoodIndex)) return TILE_PALETTES.undetermined;
    const expectedState = referenceTable[neighbourhoodIndex];
    if (modelTable && modelTable[neighbourhoodIndex] !== expectedState) return TILE_PALETTES.incorrect;
    return expectedState === "1" ? TILE_PALETTES.nextAlive : TILE_PALETTES.nextDead;
  }

  paintGrid(canvas, width, height, (pixelIndex) => {
    const x = pixelIndex % width;
    const y = Math.floor(pixelIndex / width);
    // Within a tile, coordinate 0 is the border and coordinate 2 is the centre cell.
    const bit = BIT_OFFSETS.findIndex(({ dx, dy }) => dx === (x % TILE_PITCH) - 2 && dy === (y % TILE_PITCH) - 2);
    if (bit < 0) return BORDER_COLOUR;
    const neighbourhoodIndex = tilesPerRow * Math.floor(y / TILE_PITCH) + Math.floor(x / TILE_PITCH);
    const palette = selectPalette(neighbourhoodIndex);
    return (neighbourhoodIndex >> bit) & 1 ? palette.alive : palette.dead;
  });

  const palettes = Object.values(TILE_PALETTES).filter(
    (palette) => palette !== TILE_PALETTES.undetermined || undetermined.size > 0,
  );
  const legend = createLegend(palettes.map(({ alive, label }) => [alive, label]));
  const summary = describeAccuracy(modelTable, referenceTable, undetermined);
  return createFigure(createElement("span", {}, summary, legend), canvas);
}

function describeAccuracy(modelTable, referenceTable, undetermined) {
  if (!modelTable) return "This model reads more than the 3×3 neighbourhood, so it has no rule table.";
  const isCorrect = (state, index) => modelTable[index] === state && !undetermined.has(index);
  const correctCount = [...referenceTable].filter(isCorrect).length;
  const summary = `The model is correct on ${correctCount} of ${NEIGHBOURHOOD_COUNT} possible 3×3 neighbourhoods.`;
  return undetermined.size ? `${summary} ${undetermined.size} are undetermined by the training frames.` : summary;
}
