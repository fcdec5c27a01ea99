// @ts-check
// Every page works without this. It adds drafts, live updates, previews and local times.
import { forgetDrafts } from "./draft.js";
import { watchForms } from "./forms.js";
import { goLive } from "./live.js";
import { forgetPush, startPush } from "./push.js";

/**
 * Moves a link's secret from the address to the form. The person still has to
 * press the button, so a preview that runs scripts does not spend the link.
 * @param {HTMLFormElement} form
 */
function takeSecret(form) {
  const input = /** @type {HTMLInputElement} */ (form.elements.namedItem("link"));
  if (!location.hash) return;
  input.value = location.hash;
  input.closest("label")?.setAttribute("hidden", "");
  const button = /** @type {HTMLButtonElement} */ (form.querySelector("button"));
  button.focus();
  // A second press would spend the link and drop the answer to the first.
  form.addEventListener("submit", () => (button.disabled = true));
}

/**
 * Brings the list back to where this tab last had it.
 * @param {HTMLElement} list
 */
function keepPlace(list) {
  const key = `scroll ${list.dataset.place}`;
  const top = sessionStorage.getItem(key);
  if (top) addEventListener("pageshow", () => list.scrollTo(0, Number(top)), { once: true });
  list.addEventListener("click", () => sessionStorage.setItem(key, `${list.scrollTop}`));
}

/** @param {SubmitEvent} event */
async function signOut(event) {
  const { target: form, submitter } = event;
  if (!(form instanceof HTMLFormElement) || form.id !== "signout" || form.dataset.cleared) return;
  event.preventDefault();
  await Promise.allSettled([forgetDrafts(), forgetPush()]);
  form.dataset.cleared = "yes";
  form.requestSubmit(submitter);
}

const signIn = document.querySelector("form[data-good-link]");
if (signIn instanceof HTMLFormElement) takeSecret(signIn);

const list = document.getElementById("list-scroller");
if (list) {
  goLive();
  keepPlace(list);
  startPush();
  document.addEventListener("submit", signOut);
}
if (document.body.dataset.ref) watchForms();
