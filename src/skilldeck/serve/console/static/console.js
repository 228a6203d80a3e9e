// What every page does: preferences, local times, dialogs, and buttons that call the API.
import { load, report, request, valuesOf } from "./api.js";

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

const clock = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
for (const time of document.querySelectorAll("time")) {
  const date = new Date(time.dateTime);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  time.textContent = date.toLocaleString(root.lang, { ...clock, year });
  time.title = date.toLocaleString(root.lang);
}

async function callApi(button) {
  const { form, dataset } = button;
  if ((form && !form.reportValidity()) || (dataset.confirm && !confirm(dataset.confirm))) return;
  const fixed = (element) => JSON.parse(element?.dataset.body ?? "{}");
  const body = { ...(form && valuesOf(form)), ...fixed(form), ...fixed(button) };
  button.disabled = true;
  try {
    const answer = await (await request(dataset.api, body, dataset.method)).json();
    if (answer.secret) return reveal(form, answer.secret);
    if (dataset.then) return location.assign(dataset.then);
    if (answer.resumed === false && answer.waiting === 0) alert(answer.note);
    // A page that follows a run takes this over. Any other is drawn afresh.
    if (button.dispatchEvent(new CustomEvent("answered", { detail: answer, bubbles: true, cancelable: true }))) location.reload();
  } finally {
    button.disabled = false;
  }
}

function reveal(form, secret) {
  const dialog = form.closest("dialog");
  form.hidden = true;
  dialog.querySelector("[data-revealed]").hidden = false;
  dialog.querySelector("[data-revealed] pre").textContent = secret;
  dialog.addEventListener("close", () => location.reload());
}

async function open({ opens, loads }) {
  const dialog = document.getElementById(opens);
  if (loads) await load(loads, dialog.querySelector("[data-loaded]"));
  dialog.showModal();
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.api) {
    event.preventDefault();
    callApi(button).catch(report);
  } else if (button?.dataset.opens) {
    open(button.dataset).catch(report);
  }
});

document.querySelector(".sidebar [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });

// While something is running, the page keeps up with it.
if (document.querySelector("[data-refresh]")) {
  setInterval(() => document.hidden || document.querySelector("dialog[open]") || location.reload(), 2000);
}
