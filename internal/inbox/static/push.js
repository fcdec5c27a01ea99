// @ts-check
// Turns this browser's notifications on and off, or says what keeps it from having any.

/** @typedef {"insecure" | "uninstalled" | "unsupported" | "denied" | "off" | "on"} State */

/** A sentence from the relay, for the person to read. */
class Refusal extends Error {}

/**
 * @param {string} path
 * @param {Record<string, string>} [form] is posted, if given.
 */
async function call(path, form) {
  const answer = await fetch(path, { method: form ? "POST" : "GET", body: form && new URLSearchParams(form), headers: { Accept: "text/plain" } });
  const text = await answer.text();
  if (!answer.ok) throw new Refusal(text, { cause: answer.status });
  return text;
}

/** @param {ArrayBuffer | null} bytes */
const base64url = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes ?? []))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

/** @returns {State | undefined} */
function obstacle() {
  if (!isSecureContext) return "insecure";
  // Only Apple's browsers have this property, and an iPad calls itself a Mac.
  if (!("PushManager" in window)) return "standalone" in navigator && navigator.maxTouchPoints > 0 ? "uninstalled" : "unsupported";
  if (!("serviceWorker" in navigator)) return "unsupported";
  if (Notification.permission === "denied") return "denied";
}

async function registration() {
  await navigator.serviceWorker.register("/worker.js");
  return navigator.serviceWorker.ready;
}

/**
 * @param {string} token
 * @param {PushSubscription} subscription
 */
async function upload(token, subscription) {
  const { endpoint } = subscription;
  try {
    await call("/push", { token, endpoint, p256dh: base64url(subscription.getKey("p256dh")), auth: base64url(subscription.getKey("auth")) });
  } catch (error) {
    // It has ended or is unusable, so the next try must make a new one.
    if (error instanceof Refusal && (error.cause === 404 || error.cause === 422)) await subscription.unsubscribe();
    throw error;
  }
}

/**
 * Sends the subscription again, since a browser may have changed it without telling anyone.
 * @param {string} token
 * @returns {Promise<State>}
 */
async function resume(token) {
  const worker = await registration();
  for (const shown of await worker.getNotifications()) {
    if (shown.silent || new URL(shown.data).pathname === location.pathname) shown.close();
  }
  const subscription = await worker.pushManager.getSubscription();
  if (!subscription) return "off";
  // It may be another tenant's, or from a store that has been replaced.
  if (base64url(subscription.options.applicationServerKey) !== (await call("/push/key"))) return turnOff(token);
  await upload(token, subscription);
  return "on";
}

/**
 * @param {string} token
 * @returns {Promise<State>}
 */
async function turnOn(token) {
  // Safari asks only straight after the tap.
  if ((await Notification.requestPermission()) !== "granted") return "off";
  const { pushManager } = await registration();
  await upload(token, await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey: await call("/push/key") }));
  return "on";
}

/**
 * @param {string} token
 * @returns {Promise<State>}
 */
async function turnOff(token) {
  await call("/push", { token });
  await forgetPush();
  return "off";
}

/** Leaves nothing on the lock screen, and no subscription for whoever signs in next. */
export async function forgetPush() {
  const worker = await navigator.serviceWorker.getRegistration();
  for (const shown of (await worker?.getNotifications()) ?? []) shown.close();
  await (await worker?.pushManager.getSubscription())?.unsubscribe();
}

export function startPush() {
  const panel = document.getElementById("push");
  const problem = document.getElementById("push-problem");
  if (!panel || !problem) return;

  /**
   * @param {(token: string) => Promise<State>} step
   * @param {State} before is what holds if the step fails.
   */
  const run = async (step, before) => {
    let state = before;
    panel.inert = problem.hidden = true;
    try {
      if (!obstacle()) state = await step(panel.dataset.token ?? "");
    } catch (error) {
      problem.hidden = false;
      problem.textContent = error instanceof Refusal ? error.message : "The relay or this browser's push service could not be reached. Try again.";
    }
    state = obstacle() ?? state;
    for (const part of panel.querySelectorAll("[data-state]")) part.toggleAttribute("hidden", part.getAttribute("data-state") !== state);
    panel.inert = false;
  };
  panel.querySelector("[data-state=off]")?.addEventListener("click", () => run(turnOn, "off"));
  panel.querySelector("[data-state=on]")?.addEventListener("click", () => run(turnOff, "on"));
  run(resume, "off");
}
