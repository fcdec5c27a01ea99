// @ts-check
// Sends forms without leaving the page, so a refusal or a lost connection costs nothing.
import { changeFiles, files, filesLoaded, setLocation, setValues, values } from "./draft.js";
import { headers, refresh, showLatest } from "./live.js";

/** How long a send may make no progress, and how long good news stays, in milliseconds. */
const stallLimit = 30_000, noticeLife = 6_000;

/**
 * Finds a part of the open sheet, or else of the dock.
 * @param {string} selector
 */
const inView = (selector) =>
  /** @type {HTMLElement} */ (document.querySelector(`dialog[open] ${selector}`) ?? document.querySelector(`.dock ${selector}`));

let fading = 0;

/**
 * Shows one notice where the person is looking, in place of any other.
 * @param {string} text
 * @param {"done" | "working" | "refusal"} [kind]
 * @param {() => void} [retry]
 */
export function tell(text, kind = "done", retry) {
  clearTimeout(fading);
  for (const notice of document.querySelectorAll(".notice")) notice.textContent = "";
  for (const part of document.querySelectorAll("[data-retry], progress")) part.setAttribute("hidden", "");
  Object.assign(inView(".notice"), { textContent: text, className: `notice ${kind}` });
  Object.assign(inView("[data-retry]"), { hidden: !retry, onclick: retry });
  if (text && kind === "done") fading = setTimeout(() => tell(""), noticeLife);
}

/** Drops a notice that events have overtaken. One about a send stays until that is settled. */
export function dropNotice() {
  if (!document.body.ariaBusy && inView("[data-retry]").hidden) tell("");
}

/**
 * Posts with XMLHttpRequest, since fetch cannot report an upload's progress.
 * @param {string} url
 * @param {FormData} data
 * @returns {Promise<{status: number, text: string, field?: string | null}>} a status of 0 if the relay did not answer
 */
function post(url, data) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    let stall = setTimeout(() => request.abort(), stallLimit);
    request.open("POST", url);
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    request.upload.onprogress = (event) => {
      clearTimeout(stall);
      stall = setTimeout(() => request.abort(), stallLimit);
      if (data.has("file")) Object.assign(inView("progress"), { hidden: false, max: event.total, value: event.loaded });
    };
    request.onloadend = () => {
      clearTimeout(stall);
      const ours = request.getResponseHeader("Content-Type")?.startsWith("text/plain");
      resolve(ours ? { status: request.status, text: request.responseText, field: request.getResponseHeader("Mess-Field") } :
        { status: 0, text: "The relay did not answer. Nothing is lost, and trying again counts only once." });
    };
    request.send(data);
  });
}

/**
 * @param {HTMLFormElement} form
 * @param {boolean} withDraft
 */
function gather(form, withDraft) {
  const data = new FormData(form);
  // The key lasts until the relay says yes, however the request or this page changes meanwhile.
  if (!values.key) setValues({ key: [crypto.getRandomValues(new Uint32Array(4)).join("")] });
  data.set("key", values.key[0]);
  data.delete("file");
  if (!withDraft) data.delete("text");
  if (withDraft && form.hasAttribute("data-files")) {
    for (const file of files) data.append("file", file);
    for (const place of values.location ?? []) data.append("location", place);
  }
  return data;
}

/**
 * Takes out of the draft what has been sent. What was added during a slow upload stays.
 * @param {FormData} data
 */
function forget(data) {
  const [now = ""] = values.text ?? [], sent = String(data.get("text") ?? "");
  const rest = now.startsWith(sent) ? now.slice(sent.length).trimStart() : now;
  if (data.has("location")) setLocation(undefined);
  setValues({ ...Object.fromEntries([...data.keys()].map((name) => [name, undefined])), text: rest ? [rest] : undefined });
  if (data.has("file")) changeFiles([], data.getAll("file"));
}

/**
 * @param {HTMLFormElement} form
 * @param {string} url
 * @param {boolean} withDraft
 */
export async function send(form, url, withDraft) {
  if (document.body.ariaBusy) return;
  document.body.ariaBusy = "true";
  tell("Sending…", "working");
  await filesLoaded;
  const data = gather(form, withDraft);
  const { status, text, field } = await post(url, data);
  if (status === 200) {
    forget(data);
    document.querySelectorAll("dialog").forEach((sheet) => sheet.close());
    tell(text);
  } else {
    tell(text, "refusal", status === 0 || status >= 500 ? () => send(form, url, withDraft) : undefined);
  }
  for (const input of /** @type {NodeListOf<HTMLInputElement>} */ (form.querySelectorAll("[data-draft]"))) {
    input.ariaInvalid = input.name === field ? "true" : null;
    if (input.name === field) input.focus();
  }
  if (status !== 0) await refresh();
  if (status === 200) showLatest();
  document.body.ariaBusy = null;
}
