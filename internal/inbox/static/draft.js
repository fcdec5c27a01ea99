// @ts-check
// What a person has typed or picked for one request. Every form on the page shows this one
// draft, and the browser keeps it until it is sent or they sign out.

const key = `draft ${document.body.dataset.person} ${document.body.dataset.ref}`;

/** By the name of an input, as a form would send them. @type {Record<string, string[]>} */
export let values = {};
/** @type {File[]} */
export let files = [];
/** Settles once the files that the browser kept are among them. */
export let filesLoaded = Promise.resolve();

/**
 * Runs one request on the files, which are too large for localStorage.
 * @param {(store: IDBObjectStore) => IDBRequest} ask
 * @returns {Promise<File[] | undefined>} undefined too where the browser keeps no files
 */
function stored(ask) {
  return new Promise((resolve) => {
    const opening = indexedDB.open("drafts");
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    opening.onerror = () => resolve(undefined);
    opening.onsuccess = () => {
      const transaction = opening.result.transaction("files", "readwrite");
      const request = ask(transaction.objectStore("files"));
      transaction.oncomplete = transaction.onabort = () => resolve(request.result);
      opening.result.close();
    };
  });
}

/** @param {Record<string, string[] | undefined>} changed undefined removes a value */
export function setValues(changed) {
  const json = JSON.stringify({ ...values, ...changed });
  values = JSON.parse(json);
  if (json === "{}") localStorage.removeItem(key);
  else localStorage.setItem(key, json);
  showValues();
}

/**
 * @param {File[]} added
 * @param {unknown[]} [removed]
 */
export async function changeFiles(added, removed = []) {
  await filesLoaded;
  const all = (files = [...files.filter((file) => !removed.includes(file)), ...added]);
  showAttached();
  setValues({ filesChanged: ["storing"] });
  await stored((store) => (all.length > 0 ? store.put(all, key) : store.delete(key)));
  // Only localStorage tells other tabs of a change.
  setValues({ filesChanged: all.length > 0 ? [`${Date.now()}`] : undefined });
}

/** @param {string | undefined} place as JSON */
export function setLocation(place) {
  setValues({ location: place ? [place] : undefined });
  showAttached();
}

function showValues() {
  for (const input of /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("[data-draft]"))) {
    // A field that nobody has touched keeps its default.
    const kept = values[input.name] ?? (input.name === "text" ? [] : undefined);
    if (!kept) continue;
    if (input.type === "checkbox" || input.type === "radio") input.checked = kept.includes(input.value);
    else if (input.value !== (kept[0] ?? "")) input.value = kept[0] ?? "";
  }
}

/**
 * @param {string} label
 * @param {() => void} remove
 * @param {File} [file]
 */
function chip(label, remove, file) {
  const button = Object.assign(document.createElement("button"), { type: "button", className: "chip", ariaLabel: `Remove ${label}`, onclick: remove });
  if (file && /^image\/(jpeg|a?png|gif|webp|avif|bmp|heic|tiff)$/.test(file.type)) {
    const picture = button.appendChild(new Image());
    picture.alt = "";
    picture.onload = () => URL.revokeObjectURL(picture.src);
    picture.onerror = () => picture.remove();
    picture.src = URL.createObjectURL(file);
  }
  button.append(label);
  return button;
}

function showAttached() {
  for (const list of document.querySelectorAll(".dock > .attached, dialog[open] .attached")) {
    list.replaceChildren(
      ...files.map((file) => chip(file.name, () => changeFiles([], [file]), file)),
      ...(values.location ?? []).map((place) => chip(`My location, within ${JSON.parse(place).accuracy} m`, () => setLocation(undefined))),
    );
  }
}

/** Fills in the forms, such as one that has just opened. */
export function showDraft() {
  showValues();
  showAttached();
}

function load() {
  values = JSON.parse(localStorage.getItem(key) ?? "{}");
  showValues();
  // A page that was left while it opened the database can block it, so only a draft with files waits for that.
  filesLoaded = (values.filesChanged ? stored((store) => store.get(key)) : Promise.resolve([])).then((kept) => {
    files = kept ?? [];
    showAttached();
  });
}

/** @param {EventTarget | null} target */
function keep(target) {
  const input = /** @type {HTMLInputElement} */ (target);
  if (!input.form || !input.matches("[data-draft]")) return;
  setValues({ [input.name]: new FormData(input.form).getAll(input.name).map(String) });
}

export function keepDraft() {
  // On a slow connection, people start to type before this script has come.
  const early = /** @type {HTMLTextAreaElement | null} */ (document.querySelector("#text-reply"))?.value;
  load();
  if (early && !values.text?.[0]?.includes(early)) setValues({ text: [[...(values.text ?? []), early].join("\n").trimStart()] });
  document.addEventListener("input", (event) => keep(event.target));
  document.addEventListener("refreshed", showValues);
  addEventListener("storage", (event) => [key, null].includes(event.key) && load());
  addEventListener("pageshow", (event) => event.persisted && load());
}

/** Removes the drafts of every request. */
export async function forgetDrafts() {
  await stored((store) => store.clear());
  localStorage.clear();
}
