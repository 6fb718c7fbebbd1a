// The last resort for errors that no control is the cause of, such as the loss of the graphics context.
import { createButton, createElement } from "./dom.js";

/** Displays every uncaught error in a banner that stays at the top of the window. */
export function displayUncaughtErrors() {
  function displayError(event, error) {
    if (error?.name === "AbortError") {
      event.preventDefault();
      return;
    }
    if (!error?.message) return;
    const reloadButton = createButton("Reload", () => location.reload());
    const banner = createElement("p.error.uncaught", { role: "alert" }, error.message, reloadButton);
    document.querySelector(".error.uncaught")?.remove();
    document.querySelector("main").prepend(banner);
  }

  addEventListener("error", (event) => displayError(event, event.error));
  addEventListener("unhandledrejection", (event) => displayError(event, event.reason));
}
