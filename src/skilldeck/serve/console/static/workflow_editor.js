// The form that edits a frozen workflow before it is registered.
import { report, request } from "./api.js";
import { checkAsTyped, showFindings } from "./findings.js";
import { once } from "./once.js";
import { checkWorkflow, mayRegister } from "./registering.js";
import { keepTyping } from "./unsaved.js";

const form = document.getElementById("workflow");
const text = document.getElementById("yaml");
const numbers = document.getElementById("numbers");
const forget = keepTyping(form);

const errorsOf = ({ findings }) => findings.filter(({ severity }) => severity === "error");

function followText() {
  const lines = text.value.split("\n");
  text.rows = lines.length + 1;
  numbers.replaceChildren(...lines.map((line, at) => Object.assign(document.createElement("div"), { textContent: at + 1 })));
  document.getElementById("download").href = `data:application/yaml;charset=utf-8,${encodeURIComponent(text.value.toWellFormed())}`;
}

function goToLine(number) {
  const lines = text.value.split("\n").slice(0, number);
  const end = lines.join("\n").length;
  text.focus();
  text.setSelectionRange(end - lines.at(-1).length, end);
  numbers.children[lines.length - 1].scrollIntoView({ block: "nearest" });
}

function show(checked) {
  showFindings(checked.findings, goToLine);
  for (const { line } of errorsOf(checked)) numbers.children[line - 1]?.classList.add("error");
}

async function register() {
  const yaml = text.value;
  const checked = await checkWorkflow(yaml);
  show(checked);
  const [error] = errorsOf(checked);
  if (error) {
    goToLine(error.line ?? 1);
    throw new Error(form.dataset.hasErrors);
  }
  if (!mayRegister(checked, form.dataset.replaces)) return;
  const [added] = await (await request("v1/skills", { files: { "frozen.yaml": yaml } })).json();
  forget();
  location.assign(`skills/${encodeURIComponent(added.id)}?${new URLSearchParams({ version: added.version })}`);
}

followText();
checkAsTyped(form, () => checkWorkflow(text.value), show);
form.addEventListener("input", followText);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  once(form, register).catch(report);
});
form.addEventListener("reset", (event) => {
  event.preventDefault();
  if (text.value === text.defaultValue || !confirm(form.dataset.startAgain)) return;
  text.value = text.defaultValue;
  form.dispatchEvent(new Event("input"));
});
