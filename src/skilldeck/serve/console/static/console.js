// What every page does: preferences, local times, dialogs, and buttons that call the API.
import { amendmentBy } from "./amending.js";
import { load, notify, report, request, valuesOf } from "./api.js";
import "./keyboard.js";
import { refresh } from "./live.js";
import { once } from "./once.js";
import { checkWorkflow, mayRegister } from "./registering.js";
import { localTimes } from "./times.js";

const root = document.documentElement;
const remember = (name, value) => (document.cookie = `${name}=${value}; path=/; max-age=31536000; samesite=lax`);

document.getElementById("language").addEventListener("click", ({ currentTarget }) => {
  remember("language", currentTarget.value);
  location.reload();
});

document.getElementById("theme").addEventListener("click", () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  remember("theme", (root.dataset.theme = dark ? "light" : "dark"));
});

localTimes(document);

// The button stays at rest until the next page has come, or the Back button has brought this one back.
function leave(address) {
  if (address) location.assign(address);
  else location.reload();
  return new Promise((resolve) => addEventListener("pageshow", (event) => event.persisted && resolve()));
}

async function callApi(button) {
  const { form, dataset } = button;
  if (form && !button.formNoValidate && !form.reportValidity()) return;
  if (dataset.confirm && !confirm(dataset.confirm)) return;
  const fixed = (element) => JSON.parse(element?.dataset.body ?? "{}");
  const body = { ...(form && valuesOf(form)), ...fixed(form), ...fixed(button), ...amendmentBy(button) };
  if (dataset.replaces && !mayRegister(await checkWorkflow(body.files["frozen.yaml"]), dataset.replaces)) return;
  const answer = await (await request(dataset.api, body, dataset.method)).json();
  if (answer.secret) return reveal(form, answer.secret);
  if (dataset.then) return leave(dataset.then);
  if (answer.resumed === false && answer.waiting === 0) alert(answer.note);
  // A page that follows a run takes this over. Any other is drawn afresh.
  if (!button.dispatchEvent(new CustomEvent("answered", { detail: answer, bubbles: true, cancelable: true }))) return;
  if (!dataset.done || !document.querySelector("[data-refresh]")) return leave();
  form?.toggleAttribute("data-decided", true); // here, so it is no surprise when it goes
  notify(dataset.done);
  await refresh();
}

function reveal(form, secret) {
  const dialog = form.closest("dialog");
  form.hidden = true;
  dialog.querySelector("[data-revealed]").hidden = false;
  dialog.querySelector("[data-revealed] pre").textContent = secret;
  dialog.querySelector("[data-revealed] button").focus();
  dialog.addEventListener("close", () => location.reload());
}

async function open({ opens, loads }) {
  const dialog = document.getElementById(opens);
  if (loads) await load(loads, dialog.querySelector("[data-loaded]"));
  if (!dialog.open) dialog.showModal();
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.api) {
    event.preventDefault();
    once(button, () => callApi(button)).catch(report);
  } else if (button?.dataset.opens) {
    open(button.dataset).catch(report);
  }
});

// Not by scrollIntoView, after which the Tab key would begin there and not at the skip link.
const current = document.querySelector(".sidebar [aria-current]");
if (current) current.parentElement.scrollLeft = current.offsetLeft + (current.offsetWidth - innerWidth) / 2;
