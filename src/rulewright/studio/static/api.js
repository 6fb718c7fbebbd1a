// The client of the studio's HTTP API. A response is newline-delimited JSON: progress messages, then the result.

const MAX_FILE_MEGABYTES = 12;

let pageController = new AbortController();

/** Aborts every request in progress. The server cancels the work of a request whose connection closes. */
export function cancelAllRequests() {
  pageController.abort();
  pageController = new AbortController();
}

/** Yields the lines of a response. */
async function* streamLines(endpoint, body, signal) {
  const headers = { "content-type": "application/json" };
  try {
    const response = await fetch(`api/${endpoint}`, { method: "POST", headers, body: JSON.stringify(body), signal });
    const reader = response.body.getReader();
    const decoder = new TextDecoder();
    let incompleteLine = "";
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      const lines = decoder.decode(chunk.value, { stream: true }).split("\n");
      lines[0] = incompleteLine + lines[0]; // Splitting after this would rescan a long line for each chunk.
      incompleteLine = lines.pop();
      yield* lines;
    }
  } catch {
    signal.throwIfAborted();
    throw new Error("The studio server is not reachable. Start it again.");
  }
}

/**
 * Calls an endpoint and yields each message as it arrives. Throws if the server reports an error.
 * @param {string} endpoint Such as "life/learn".
 * @param {object} [body]
 * @param {AbortSignal} [signal] Cancels the request, as leaving the page does. The generator then throws.
 * @returns {AsyncGenerator<object>} The progress messages, followed by the result.
 */
export async function* streamMessages(endpoint, body = {}, signal = undefined) {
  const combinedSignal = AbortSignal.any(signal ? [signal, pageController.signal] : [pageController.signal]);
  for await (const line of streamLines(endpoint, body, combinedSignal)) {
    combinedSignal.throwIfAborted(); // Lines that arrived before the cancellation are stale too.
    const message = JSON.parse(line);
    if (message.error) throw new Error(message.error);
    yield message;
  }
  combinedSignal.throwIfAborted();
}

/**
 * Calls an endpoint and discards its progress messages. Throws if the server reports an error.
 * @param {string} endpoint
 * @param {object} [body]
 * @param {AbortSignal} [signal] As for `streamMessages`.
 * @returns {Promise<object>}
 */
export async function fetchResult(endpoint, body, signal) {
  let lastMessage;
  for await (const message of streamMessages(endpoint, body, signal)) {
    lastMessage = message;
  }
  return lastMessage;
}

/**
 * Encodes a file for the `file` field of a request.
 * @param {Blob} file
 * @returns {Promise<string>} Its content in base64.
 */
export async function encodeFile(file) {
  if (file.size > MAX_FILE_MEGABYTES * 2 ** 20) {
    const megabytes = (file.size / 2 ** 20).toFixed(1);
    throw new Error(`The file size must be at most ${MAX_FILE_MEGABYTES} MB, got ${megabytes} MB.`);
  }
  const reader = new FileReader();
  await new Promise((resolve, reject) => {
    reader.onload = resolve;
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
  return reader.result.split(",").at(-1);
}
