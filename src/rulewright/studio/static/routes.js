// The studio's pages, by route. The fragment #ROUTE loads page-ROUTE.js, which exports `createPage(catalogue)` and the
// string `INTRODUCTION`. A page with a `navigationLabel` has the icon ROUTE.svg; any other is linked from another page.

export const PAGES = {
  life: { navigationLabel: "Life", heading: "Train a network that runs a cellular automaton exactly" },
  recording: { navigationLabel: "Recording", heading: "Find the rule of a cellular automaton in a GIF" },
  signals: { navigationLabel: "Signals", heading: "See how a propagation delay changes a field" },
  ring: { navigationLabel: "Ring", heading: "Classify an image with a neural cellular automaton" },
  grow: { navigationLabel: "Grow", heading: "Grow an image from one cell, and watch it repair itself" },
  checksum: { navigationLabel: "Checksum", heading: "Identify the checksum in captured frames" },
  formula: { navigationLabel: "Formula", heading: "Find the formula of an expression, a table or a sequence" },
  bits: { navigationLabel: "Bits", heading: "Predict an integer function from examples with a network" },
  results: { navigationLabel: "Results", heading: "Compare the measured results with the published ones" },
  compare: { heading: "Compare every Life model on the same grids" },
};
