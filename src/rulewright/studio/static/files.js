// Opening files with a dialog, by dropping them anywhere on the page or by pasting them, and saving files.
import { createButton, createElement } from "./dom.js";

const DOWNLOAD_URL_LIFETIME_MS = 60_000;

/**
 * Creates a button that opens the file dialog. The first picker in the document also receives every file that is
 * dropped on the page or pasted into it.
 * @param {string} text
 * @param {(file: File) => Promise<void>} onFile
 * @param {{accept?: string}} [settings] `accept` filters the dialog, such as "image/*".
 * @returns {HTMLElement}
 */
export function createFilePicker(text, onFile, { accept = "" } = {}) {
  const input = createElement("input", { type: "file", accept, hidden: true });
  input.onchange = async () => {
    const [file] = input.files;
    if (!file) return;
    try {
      await onFile(file);
    } finally {
      input.value = ""; // Otherwise selecting the same file again fires no change event.
    }
  };
  const button = createButton(text, () => input.click());
  return createElement("span.file-picker", { onFile }, button, input);
}

/**
 * Saves a file to the user's downloads.
 * @param {string} fileName
 * @param {string | Uint8Array | Blob} content
 */
export function downloadFile(fileName, content) {
  const url = URL.createObjectURL(new Blob([content]));
  createElement("a", { href: url, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(url), DOWNLOAD_URL_LIFETIME_MS);
}

/** Sends dropped and pasted files to the page's file picker. By default a browser would navigate to a dropped file. */
export function listenForFiles() {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  const getPicker = () => document.querySelector(".file-picker");

  function showDropHint(isVisible) {
    const hint = getPicker() ? "Drop the file to open it" : "This page does not open files";
    if (isVisible) document.body.dataset.dropHint = hint;
    else delete document.body.dataset.dropHint;
  }

  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    showDropHint(true);
  });
  addEventListener("dragleave", () => showDropHint(false));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    showDropHint(false);
    const [file] = event.dataTransfer.files;
    if (file) getPicker()?.onFile(file);
  });
  addEventListener("paste", (event) => {
    const [file] = event.clipboardData.files;
    // A spreadsheet copies its cells both as text and as an image, and a text field must receive the text.
    const isTextPaste = event.clipboardData.types.includes("text/plain") && event.target.matches?.("input, textarea");
    if (!file || isTextPaste || !getPicker()) return;
    event.preventDefault();
    getPicker().onFile(file);
  });
}
