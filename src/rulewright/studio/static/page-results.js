// The Results page.
import { fetchResult } from "./api.js";
import { createView } from "./results.js";

export const INTRODUCTION =
  "Every figure of ours is read from an experiment's result file, negative results included. Select an experiment to " +
  "see its tables and the command that reruns it.";

/**
 * Creates the page from the recorded results.
 * @returns {Promise<HTMLElement>}
 */
export async function createPage() {
  return createView(await fetchResult("results"));
}
