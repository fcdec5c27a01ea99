// @ts-check
// Sends forms without leaving the page, so a refusal or a lost connection costs nothing.
import { refresh, showLatest } from "./live.js";

/** What each chip adds to its form. @type {WeakMap<Element, [name: string, value: File | string]>} */
const carried = new WeakMap();

/**
 * Shows text where the person is looking: a refusal in its form, else above the buttons.
 * @param {HTMLFormElement} form
 * @param {string} text
 * @param {boolean} refused
 */
function tell(form, text, refused) {
  for (const notice of document.querySelectorAll(".notice")) notice.textContent = "";
  const general = /** @type {HTMLElement} */ (document.getElementById("notice"));
  general.classList.toggle("refusal", refused);
  ((refused && form.querySelector(".refusal")) || general).textContent = text;
}

/**
 * @param {HTMLFormElement} form
 * @param {string} label
 * @param {string} name
 * @param {File | string} value
 */
function attach(form, label, name, value) {
  const chip = document.createElement("button");
  chip.type = "button";
  chip.className = `chip ${name}`;
  chip.ariaLabel = `Remove ${label}`;
  if (value instanceof File && /^image\/(jpeg|a?png|gif|webp|avif|bmp|heic|tiff)$/.test(value.type)) {
    const picture = chip.appendChild(new Image());
    picture.alt = "";
    picture.onload = () => URL.revokeObjectURL(picture.src);
    picture.onerror = () => picture.remove();
    picture.src = URL.createObjectURL(value);
  }
  chip.append(label);
  chip.onclick = () => {
    form.querySelector("textarea")?.focus();
    chip.remove();
  };
  carried.set(chip, [name, value]);
  form.querySelector(".attached")?.append(chip);
}

/** @param {HTMLFormElement} form */
function locate(form) {
  if (!isSecureContext) return tell(form, "Browsers share a location only over HTTPS. Type where you are instead.", true);
  tell(form, "Finding where you are…", false);
  navigator.geolocation.getCurrentPosition(({ coords }) => {
    const here = { lat: coords.latitude, lng: coords.longitude, accuracy: Math.round(coords.accuracy) };
    // The form may have been swapped for a newer one meanwhile.
    const current = document.forms.namedItem(form.id) ?? form;
    current.querySelector(".chip.location")?.remove();
    attach(current, `My location, within ${here.accuracy} m`, "location", JSON.stringify(here));
    tell(current, "Your location is attached. Send it when you are ready.", false);
  }, (error) => tell(form, `The browser gave no location (${error.message}). Allow it, or type where you are.`, true),
  { enableHighAccuracy: true, timeout: 20_000 });
}

/**
 * Posts with XMLHttpRequest, since fetch cannot report an upload's progress.
 * @param {string} url
 * @param {FormData} data
 * @param {HTMLProgressElement | null} progress
 * @returns {Promise<{ok: boolean, text: string}>}
 */
function post(url, data, progress) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("POST", url);
    request.setRequestHeader("Accept", "text/plain");
    request.upload.onprogress = (event) => {
      if (progress) Object.assign(progress, { hidden: false, max: event.total, value: event.loaded });
    };
    request.onloadend = () => {
      if (progress) progress.hidden = true;
      const ours = request.getResponseHeader("Content-Type")?.startsWith("text/plain");
      resolve(ours ? { ok: request.status === 200, text: request.responseText } :
        { ok: false, text: "The relay did not answer. Send this again: it will not be sent twice." });
    };
    request.send(data);
  });
}

/**
 * @param {HTMLFormElement} form
 * @param {string} url
 */
async function send(form, url) {
  if (document.body.ariaBusy === "true") return;
  document.body.ariaBusy = "true";
  // Done takes the place of Claim, where the second half of a double tap would land.
  const settled = new Promise((resolve) => setTimeout(resolve, form.id === "click" ? 600 : 0));
  const data = new FormData(form);
  data.delete("file");
  const chips = [...form.querySelectorAll(".chip")];
  for (const chip of chips) {
    const field = carried.get(chip);
    if (field) data.append(...field);
  }
  const text = form.querySelector("textarea");
  const typed = text?.value ?? "";
  const answer = await post(url, data, data.has("file") ? form.querySelector("progress") : null);
  if (answer.ok) {
    // What was typed during a slow upload has not been sent, and stays.
    if (text?.value.startsWith(typed)) text.value = text.value.slice(typed.length).trimStart();
    for (const chip of chips) chip.remove();
    // A form that is in use is not swapped, and its next message is a new one.
    const key = form.elements.namedItem("key");
    if (text && key instanceof HTMLInputElement) key.value = `${Date.now()}`;
  }
  for (const sheet of document.querySelectorAll("dialog")) if (answer.ok || !sheet.contains(form)) sheet.close();
  tell(form, answer.text, !answer.ok);
  await refresh();
  if (answer.ok) showLatest();
  await settled;
  document.body.ariaBusy = null;
}

const replyForm = () => /** @type {HTMLFormElement} */ (document.forms.namedItem("form-reply"));

/**
 * Opens a form with what was begun in the reply box, which would otherwise stay behind unsent.
 * @param {HTMLDialogElement} sheet
 */
function openSheet(sheet) {
  const from = replyForm().querySelector("textarea");
  const to = sheet.querySelector("textarea");
  if (from && to && to.value === "") [to.value, from.value] = [from.value, ""];
  if (sheet.querySelector(".tools")) sheet.querySelector(".attached")?.append(...replyForm().querySelectorAll(".chip"));
  sheet.showModal();
}

/**
 * Sends a form. The buttons belong to the reply box, so that a browser without this script loses nothing.
 * Here the page stays, so only those that finish the request take the box along.
 * @param {SubmitEvent} event
 */
function submitted(event) {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || !form.hasAttribute("data-act")) return;
  event.preventDefault();
  const alone = /^do-(?!done|yes|no|option)/.test(event.submitter?.id ?? "") && document.forms.namedItem("click");
  send(alone || form, event.submitter?.getAttribute("formaction") ?? form.action);
}

/** @param {MouseEvent} event */
function clicked(event) {
  if (!(event.target instanceof Element)) return;
  const sheet = document.getElementById(event.target.closest("[data-sheet]")?.getAttribute("data-sheet") ?? "");
  const form = event.target.closest("[data-locate]")?.closest("form");
  if (sheet instanceof HTMLDialogElement) {
    event.preventDefault();
    openSheet(sheet);
  } else if (event.target.closest("[data-close]")) {
    event.preventDefault();
    event.target.closest("dialog")?.close();
  } else if (form) {
    locate(form);
  } else if (event.target instanceof HTMLInputElement && event.target.type === "file") {
    choosingFor = event.target.form?.id ?? "";
    event.target.addEventListener("change", chosen);
  }
}

/** The form whose file picker is open. A live update may swap it before that closes. */
let choosingFor = "";

/** @param {Event} event */
function chosen(event) {
  const input = event.target;
  if (!(input instanceof HTMLInputElement) || input.type !== "file") return;
  const form = document.forms.namedItem(input.form?.id ?? choosingFor) ?? replyForm();
  for (const file of input.files ?? []) attach(form, file.name, "file", file);
  input.value = "";
}

/**
 * Attaches pasted or dropped files to the form in use. A browser would ignore the first, and leave the page for the second.
 * @param {Event} event
 * @param {DataTransfer | null} data
 */
function received(event, data) {
  const form = document.querySelector("dialog[open]")?.querySelector("form") ?? document.forms.namedItem("form-reply");
  if (!form || !data?.files.length) return;
  event.preventDefault();
  for (const file of data.files) attach(form, file.name, "file", file);
}

export function watchForms() {
  document.addEventListener("paste", (event) => {
    // Cells from a spreadsheet come with a picture of themselves, and their text is what is meant.
    const types = event.clipboardData?.types ?? [];
    if (!types.includes("text/html") || !types.includes("text/plain")) received(event, event.clipboardData);
  });
  document.addEventListener("dragover", (event) => {
    if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
  });
  document.addEventListener("drop", (event) => received(event, event.dataTransfer));
  document.addEventListener("click", clicked);
  document.addEventListener("change", chosen);
  document.addEventListener("submit", submitted);
  document.addEventListener("keydown", (event) => {
    const sends = event.key === "Enter" && (event.ctrlKey || event.metaKey);
    if (sends && event.target instanceof HTMLTextAreaElement) event.target.form?.requestSubmit();
  });
}
