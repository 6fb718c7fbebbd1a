// User actions that can fail or be cancelled.

/**
 * Wraps an async handler so that only its latest call runs: each call aborts the signal of the previous one.
 * Its errors appear in `errorBanner`. Cancellation is not an error.
 * @param {ReturnType<import("./dom.js").createErrorBanner>} errorBanner
 * @param {(signal: AbortSignal, ...rest: any[]) => Promise<void>} handler It passes `signal` to its requests, which
 *   then throw on cancellation, so that a stale result is never displayed.
 * @returns {((...rest: any[]) => Promise<void>) & {cancel: () => void}} `cancel` also clears `errorBanner`.
 */
export function createCancellableAction(errorBanner, handler) {
  let controller = null;

  function cancel() {
    controller?.abort();
    errorBanner.clear();
  }

  const runAction = errorBanner.catchErrors((...handlerArguments) => {
    cancel();
    controller = new AbortController();
    return handler(controller.signal, ...handlerArguments);
  });
  return Object.assign(runAction, { cancel });
}

/**
 * Restores the value that a text field or drop-down list had earlier in this tab, and saves it on every edit.
 * @param {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} control
 * @param {string} storageKey Unique in the studio, such as "checksum.frames".
 * @returns {() => void} Saves the current value. Call it after setting `control.value` from code.
 */
export function persistValue(control, storageKey) {
  const storedValue = sessionStorage.getItem(storageKey);
  const isOffered = !control.options || [...control.options].some((option) => option.value === storedValue);
  if (storedValue !== null && isOffered) control.value = storedValue;

  function saveValue() {
    try {
      sessionStorage.setItem(storageKey, control.value);
    } catch {
      sessionStorage.removeItem(storageKey); // The value exceeds the storage quota.
    }
  }

  control.addEventListener("input", saveValue);
  return saveValue;
}
