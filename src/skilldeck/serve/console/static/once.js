// Nothing happens twice, or by accident. These listeners come before all others, so they cover every button and form.
//
// - The second click of a double click, and the repeats of a held Enter, do nothing.
// - A form or button rests for a moment after it has acted, and for as long as work given to `once` lasts.
// - The pointer cannot press a button that has just moved, or one that has taken another's place under it.
//
// A button that is meant to be pressed in quick succession says so with `data-repeats`.
import { report } from "./api.js";

const REST_MS = 700;
const MOVED_REST_MS = 1200;

const working = new WeakSet(); // forms, and buttons that have none
const resting = new WeakMap(); // their timers
const moved = new WeakMap(); // likewise, but these still obey the keyboard, whose focus has moved with them

const scopeOf = (element) => (element instanceof HTMLButtonElement ? (element.form ?? element) : element);
const isHeld = (scope) => working.has(scope) || resting.has(scope);
const closesDialog = (form) => Element.prototype.getAttribute.call(form, "method") === "dialog"; // a field may hide form.method
const acts = (button) => "api" in button.dataset || (button.type === "submit" && button.form && !closesDialog(button.form));
const actingButtons = () => [...document.querySelectorAll("button")].filter(acts);

// Not `disabled`, which would drop the keyboard's focus.
function show(scope) {
  for (const button of actingButtons()) {
    if (scopeOf(button) === scope) button.ariaDisabled = isHeld(scope) || moved.has(scope) ? "true" : null;
  }
}

function release(timers, scope) {
  clearTimeout(timers.get(scope));
  timers.delete(scope);
  show(scope);
}

function hold(timers, scope, milliseconds) {
  clearTimeout(timers.get(scope));
  timers.set(scope, setTimeout(release, milliseconds, timers, scope));
  show(scope);
}

const rest = (scope) => hold(resting, scope, REST_MS);
const restFromPointer = (scope) => hold(moved, scope, MOVED_REST_MS);

function wake(scope) {
  release(resting, scope);
  release(moved, scope);
}

// Runs `work`, unless earlier work of this form or button is still under way. Until it ends, they do not act.
export async function once(element, work) {
  const scope = scopeOf(element);
  if (working.has(scope)) return;
  working.add(scope);
  rest(scope);
  try {
    return await work();
  } finally {
    working.delete(scope);
    show(scope);
  }
}

// Runs `change`, which alters the page. Someone may be about to press a button that it moves.
export function steadily(change) {
  const topOf = (button) => Math.round(button.getBoundingClientRect().top);
  const before = new Map(actingButtons().map((button) => [button, topOf(button)]));
  change();
  for (const button of actingButtons()) {
    if (before.get(button) !== topOf(button)) restFromPointer(scopeOf(button));
    else if (isHeld(scopeOf(button)) || moved.has(scopeOf(button))) show(scopeOf(button));
  }
}

// The button that the pointer came to, for as long as the pointer stays there. It outlasts a reload.
let aim = JSON.parse(sessionStorage.getItem("aim"));
addEventListener("pagehide", () => sessionStorage.setItem("aim", JSON.stringify(aim)));
addEventListener("wheel", () => (aim = null), { passive: true });
addEventListener("pointermove", takeAim, true);

// Any decision counts as the same button, since Approve may also slide to where Deny was.
const lookOf = (button) => (button.closest(".decision") ? "decision" : button.textContent);

function requestOf(button) {
  const fixed = button.form && Element.prototype.getAttribute.call(button.form, "data-body");
  return [button.dataset.api, button.dataset.body, fixed].join(" ");
}

function takeAim({ target, clientX: x, clientY: y }) {
  if (aim && x >= aim.box.left && x <= aim.box.right && y >= aim.box.top && y <= aim.box.bottom) return;
  const button = target.closest?.("button[data-api]");
  aim = button ? { box: button.getBoundingClientRect().toJSON(), look: lookOf(button), request: requestOf(button) } : null;
}

// It looks like the button that was aimed at, and would act on something else.
function hasSlidIn(button) {
  if (!aim || !button.dataset.api || button.dataset.confirm) return false;
  return aim.look === lookOf(button) && aim.request !== requestOf(button);
}

function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

function guardClick(event) {
  const button = event.target.closest?.("button");
  if (!button || button.matches("[data-repeats], [data-add]")) return;
  if (event.detail > 1 || (acts(button) && isHeld(scopeOf(button)))) return swallow(event);
  if (event.detail === 0) return; // by keyboard
  if (acts(button) && moved.has(scopeOf(button))) return swallow(event);
  takeAim(event);
  if (!hasSlidIn(button)) return;
  swallow(event);
  report(new Error(document.body.dataset.moved));
  if (event.pointerType === "touch") setTimeout(() => (aim = null), MOVED_REST_MS); // a finger cannot move away first
}

function guardSubmit(event) {
  const form = event.target;
  if (closesDialog(form)) return;
  if (isHeld(form)) swallow(event);
  else rest(form);
}

function guardKey(event) {
  if (event.key === "Enter" && event.repeat && !event.target.matches("textarea, [data-repeats]")) swallow(event);
}

addEventListener("click", guardClick, true);
addEventListener("submit", guardSubmit, true);
addEventListener("keydown", guardKey, true);
addEventListener("input", ({ target }) => target.form && wake(target.form), true); // other values are a new request

// After a reload, the pointer may still be where it pressed.
const underPointer = aim && document.elementFromPoint(aim.box.x + aim.box.width / 2, aim.box.y + aim.box.height / 2);
if (underPointer?.closest("button[data-api]")) restFromPointer(scopeOf(underPointer.closest("button")));
