// The form that edits a skill's description, keywords and examples.
import { report, request } from "./api.js";
import { checkAsTyped, showFindings } from "./findings.js";
import { once } from "./once.js";
import { keepTyping } from "./unsaved.js";

const form = document.getElementById("wording");
const { skill, base, then } = form.dataset;
const forget = keepTyping(form);

async function send(options) {
  const body = { skill, base, ...options };
  for (const { name, value, dataset } of form.querySelectorAll("textarea")) {
    if (value !== dataset.active) body[name] = name === "description" ? value : value.split("\n");
  }
  return (await request("v1/edits", body)).json();
}

async function save() {
  const { version } = await send();
  forget();
  location.assign(`${then}?${new URLSearchParams({ version })}`);
}

checkAsTyped(form, () => send({ dry_run: true }), ({ findings }) => showFindings(findings));
form.querySelector("a").addEventListener("click", forget);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  once(form, save).catch(report);
});
