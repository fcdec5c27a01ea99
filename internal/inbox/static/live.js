// @ts-check
// Keeps the page current: it is fetched again, and the children of each
// [data-live] element that differ are swapped. An open sheet is left alone.
import { localizeTimes } from "./times.js";

/** Each child's markup as the server sent it. @type {WeakMap<Element, string>} */
const sent = new WeakMap();

/** Asks for refusals in a sentence, and says whom this page was made for. */
export const headers = { Accept: "text/plain", "Mess-Person": document.body.dataset.person ?? "" };

const title = document.title;
/** The address without the form that it may have opened. */
const page = new URL(location.href);
page.searchParams.delete("form");
page.pathname = page.pathname.split("/").slice(0, 3).join("/");

/** @param {string} id */
const byID = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Leaves out the keys of forms, which change with every message and which the script does not use.
 * @param {Element} element
 */
const markup = (element) => element.outerHTML.replaceAll(/<input type="hidden" name="key"[^>]*>/g, "");

/**
 * @param {Element} region
 * @param {Element} fresh
 * @returns {string[]} what a screen reader should hear of it
 */
function update(region, fresh) {
  const old = new Map([...region.children].map((child) => [child.id, child]));
  /** @type {string[]} */
  const news = [];
  const wanted = [...fresh.children].map((child) => {
    const twin = old.get(child.id);
    if (twin && (sent.get(twin) === markup(child) || twin.matches("dialog[open]"))) return twin;
    sent.set(child, markup(child));
    const said = child.getAttribute("data-news");
    if (said && said !== twin?.getAttribute("data-news") && !child.querySelector("[aria-current]")) news.push(said);
    return child;
  });
  region.className = fresh.className;
  for (const child of old.values()) if (!wanted.includes(child) && !child.matches("dialog[open]")) child.remove();
  let next = region.firstElementChild;
  for (const child of wanted) {
    if (child === next) next = next.nextElementSibling;
    else if (!child.matches("dialog[open]")) region.insertBefore(child, next);
  }
  return region.checkVisibility?.() === false ? [] : news;
}

/** @param {Document} fresh */
function show(fresh) {
  const focused = document.activeElement;
  const scroller = document.getElementById("scroller");
  const atEnd = scroller && scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  const messages = document.getElementById("messages")?.childElementCount;
  const news = [...document.querySelectorAll("[data-live]")].flatMap((region) => {
    const twin = fresh.getElementById(region.id);
    return twin ? update(region, twin) : [];
  });
  if (focused && !focused.isConnected) {
    (document.getElementById(focused.id) ?? document.getElementById("request"))?.focus({ preventScroll: true });
  }
  if (news.length > 0) byID("announcer").textContent = news.slice(0, 3).join(" ");
  if (news.length > 0 && document.hidden) document.title = `● ${title}`;
  if (news.length > 0) document.dispatchEvent(new Event("news"));
  document.dispatchEvent(new Event("refreshed"));
  localizeTimes();
  if (atEnd && messages !== byID("messages").childElementCount) showLatest();
}

/** Scrolls to the end of the conversation, and again as its pictures arrive. */
export function showLatest() {
  const scroll = () => byID("scroller").scrollTo(0, byID("scroller").scrollHeight);
  scroll();
  for (const picture of byID("messages").querySelectorAll("img")) {
    if (!picture.complete) picture.addEventListener("load", scroll, { once: true });
  }
}

async function load() {
  let trouble = "";
  try {
    const url = new URL(page);
    if (document.hidden) url.searchParams.set("hidden", "");
    const response = await fetch(url, { headers, signal: AbortSignal.timeout(20_000) });
    if (response.ok) show(new DOMParser().parseFromString(await response.text(), "text/html"));
    else if (response.status < 500) trouble = await response.text();
    else trouble = "This page is not up to date. Trying again…";
  } catch {
    trouble = "The relay cannot be reached. Trying again…";
  }
  if (byID("offline").textContent !== trouble) byID("offline").textContent = trouble;
}

let loading = Promise.resolve();
let queued = false;

/** Brings the page up to date. Calls that come during a load share the next one. */
export function refresh() {
  if (!queued) {
    queued = true;
    loading = loading.then(() => {
      queued = false;
      return load();
    });
  }
  return loading;
}

/** @type {EventSource | undefined} */
let stream;

// A browser has only six connections to a host, so hidden tabs give theirs up.
function connect() {
  stream?.close();
  if (document.hidden) return;
  document.title = title;
  stream = new EventSource("/events");
  stream.onmessage = stream.onerror = refresh;
}

export function goLive() {
  for (const child of document.querySelectorAll("[data-live] > *")) sent.set(child, markup(child));
  localizeTimes();
  // The agent's last word is what a returning reader has come for.
  if (document.querySelector("#messages > .said:last-child:not(.mine)")) showLatest();
  document.getElementById("scroller")?.addEventListener("scroll", () => {
    byID("request").classList.toggle("scrolled", byID("scroller").scrollTop > 48);
  });
  connect();
  document.addEventListener("visibilitychange", connect);
  addEventListener("pagehide", () => stream?.close());
  addEventListener("pageshow", (event) => event.persisted && connect());
  setInterval(() => {
    if (stream?.readyState !== EventSource.CLOSED && !document.hidden) return;
    connect();
    refresh();
  }, 20_000);
}
