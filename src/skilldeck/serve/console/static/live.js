// Keeps a page up to date in place, so that the focus, what is being typed and what is open all stay.
//
// A page with `data-refresh` is fetched again and again, until it comes without. Any other only follows the counts in the sidebar.
// Elements are matched by id where they have one, and the inside of one with `data-keep` is left alone.
import { notify, report, request } from "./api.js";
import { steadily } from "./once.js";
import { localTimes } from "./times.js";

const PAGE_MS = 2000;
const COUNT_MS = 5000;

const isLive = () => document.querySelector("[data-refresh]") !== null;
const counts = () => [...document.querySelectorAll(".sidebar [data-count]")];
const textAt = async (address) => (await request(address, undefined, "GET")).text();
const keyOf = (node) => `${node.nodeName}#${(node instanceof Element && Element.prototype.getAttribute.call(node, "id")) || ""}`;

function updateAttributes(shown, fresh) {
  const names = new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()]);
  names.delete("open"); // that is the reader's choice
  if (!fresh.hasAttribute("tabindex")) names.delete("tabindex"); // and this is from keyboard.js
  for (const name of names) {
    const value = fresh.getAttribute(name);
    if (value === null) shown.removeAttribute(name);
    else if (value !== shown.getAttribute(name)) shown.setAttribute(name, value);
  }
}

function updateChildren(shown, fresh) {
  const unmatched = Map.groupBy(shown.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((child) => [unmatched.get(keyOf(child))?.shift(), child]);
  for (const node of [...unmatched.values()].flat()) node.remove();
  // Moving an element would drop its focus, so texts are put around the elements.
  for (const [old] of pairs) if (old && !(old instanceof Element) && shown.children.length) old.remove();
  let next = shown.firstChild;
  for (const [old, child] of pairs) {
    if (old) update(old, child);
    if (old === next) next = next.nextSibling;
    else shown.insertBefore(old ?? child, next);
  }
}

export function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element)) shown.nodeValue = fresh.nodeValue;
  else if (!Element.prototype.matches.call(shown, "[data-keep], dialog[open]")) {
    updateAttributes(shown, fresh);
    updateChildren(shown, fresh);
  }
}

let asked = 0;
let lastText = "";

export async function refresh() {
  const [turn, wholePage] = [++asked, isLive()];
  const addresses = wholePage ? [location.href] : counts().map((count) => count.dataset.count);
  const text = (await Promise.all(addresses.map(textAt))).join("");
  if (turn !== asked || text === lastText) return;
  lastText = text;
  const fresh = new DOMParser().parseFromString(text, "text/html");
  localTimes(fresh);
  const focused = document.activeElement;
  steadily(() => {
    for (const selector of ["main", ...counts().map((count) => `#${count.id}`)]) {
      const [old, now] = [document.querySelector(selector), fresh.querySelector(selector)];
      if (old && now) update(old, now);
    }
  });
  if (focused.isConnected) return;
  // Never onto the next button, where one more Enter would press it.
  document.querySelector("main").focus({ preventScroll: true });
  if (focused.closest(".decision:not([data-decided])")) notify(document.body.dataset.settled);
}

let isCutOff = false;

async function keepUp() {
  if (!isLive() && !counts().length) return;
  try {
    if (!document.hidden) await refresh();
    if (isCutOff) document.getElementById("toast").hidePopover();
    isCutOff = false;
  } catch (error) {
    if (isLive() && !isCutOff) {
      isCutOff = true;
      report(new Error(`${document.body.dataset.stale} ${error.message}`));
    }
    if ([401, 403, 404].includes(error.status)) return;
  }
  setTimeout(keepUp, isLive() ? PAGE_MS : COUNT_MS);
}

setTimeout(keepUp, isLive() ? PAGE_MS : COUNT_MS);
