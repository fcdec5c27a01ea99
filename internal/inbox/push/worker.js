// @ts-check
/// <reference lib="webworker" />
// The service worker. It shows pushes and opens their pages. It caches nothing, so no
// request outlives a sign-in on the device.
const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

/** @typedef {{title: string, body: string, tag: string, path: string, silent?: boolean, urgent?: boolean}} Message */

/**
 * Every push must show something, or Safari takes the permission away. There are no buttons:
 * whatever is decided is decided on the page, with the whole request in view.
 * @param {Message} message
 */
async function show({ title, body, tag, path, silent = false, urgent = false }) {
  const url = new URL(path, worker.origin).href;
  // Safari would keep both, whatever their tags.
  await close(tag);
  const options = {
    body, tag, silent, data: url, icon: "/icon-192.png", badge: "/badge.png",
    renotify: !silent, requireInteraction: urgent,
    // An iPhone follows this, and may send no click.
    navigate: url,
  };
  await worker.registration.showNotification(title, options);
  // Whoever is looking at the inbox sees this already.
  if (silent && (await windows()).some((w) => w.visibilityState === "visible")) await close(tag);
}

/** @param {string} tag */
async function close(tag) {
  for (const shown of await worker.registration.getNotifications({ tag })) shown.close();
}

const windows = () => worker.clients.matchAll({ type: "window" });

/** @param {string} url */
async function openPage(url) {
  const [inbox] = await windows();
  if (!inbox) return worker.clients.openWindow(url);
  return Promise.all([inbox.navigate(url), inbox.focus()]);
}

worker.addEventListener("install", () => worker.skipWaiting());
worker.addEventListener("activate", (event) => event.waitUntil(worker.clients.claim()));
worker.addEventListener("push", (event) => event.waitUntil(show(event.data?.json())));
worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openPage(event.notification.data));
});
