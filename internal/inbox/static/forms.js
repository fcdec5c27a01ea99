// @ts-check
// What taps, keys, pastes and drops do on a request's page.
import { changeFiles, keepDraft, setLocation, showDraft } from "./draft.js";
import { dropNotice, send, tell } from "./send.js";

function locate() {
  if (!isSecureContext) return tell("Browsers share a location only over HTTPS. Type where you are instead.", "refusal");
  tell("Finding where you are…", "working");
  navigator.geolocation.getCurrentPosition(({ coords }) => {
    setLocation(JSON.stringify({ lat: coords.latitude, lng: coords.longitude, accuracy: Math.round(coords.accuracy) }));
    tell("Your location is attached. Send it when you are ready.");
  }, (error) => tell(`The browser gave no location (${error.message}). Allow it, or type where you are.`, "refusal"),
  { enableHighAccuracy: true, timeout: 20_000 });
}

/** @param {SubmitEvent} event */
function submitted(event) {
  const { target: form, submitter } = event;
  if (!(form instanceof HTMLFormElement) || !form.hasAttribute("data-act")) return;
  event.preventDefault();
  send(form, submitter?.getAttribute("formaction") ?? form.action, !submitter?.hasAttribute("data-leaves-draft"));
}

/** @param {MouseEvent} event */
function clicked(event) {
  if (!(event.target instanceof Element)) return;
  const sheet = document.getElementById(event.target.closest("[data-sheet]")?.getAttribute("data-sheet") ?? "");
  if (sheet instanceof HTMLDialogElement) {
    event.preventDefault();
    dropNotice();
    sheet.showModal();
    showDraft();
  } else if (event.target.closest("[data-close]")) {
    event.preventDefault();
    event.target.closest("dialog")?.close();
  } else if (event.target.closest("[data-locate]")) {
    locate();
  }
}

/** @param {Event} event */
function chosen({ target: input }) {
  if (!(input instanceof HTMLInputElement) || !input.files) return;
  changeFiles([...input.files]);
  input.value = "";
}

/**
 * Attaches pasted or dropped files. A browser would ignore the first, and leave the page for the second.
 * @param {Event} event
 * @param {DataTransfer | null} data
 */
function received(event, data) {
  if (!data?.files.length) return;
  event.preventDefault();
  changeFiles([...data.files]);
}

export function watchForms() {
  keepDraft();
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
  document.addEventListener("input", dropNotice);
  document.addEventListener("news", dropNotice);
  document.addEventListener("keydown", (event) => {
    const sends = event.key === "Enter" && (event.ctrlKey || event.metaKey);
    if (sends && event.target instanceof HTMLTextAreaElement) event.target.form?.requestSubmit();
  });
}
