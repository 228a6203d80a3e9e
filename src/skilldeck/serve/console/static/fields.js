// The fields that templates/fields.html makes of a JSON Schema. Importing this makes them work, also those loaded later.
// Numbers are kept as the digits that were typed, so give the values to JSON.stringify and do not compute with them.

// What the fields within `element` hold. An empty field is left out, and one left alone has its starting value exactly.
export function valuesIn(element) {
  const fields = element.closest("[data-fields]") ?? element.querySelector("[data-fields]");
  return valueOf(fields.firstElementChild);
}

// Only the top-level values that differ from the starting ones. One that was emptied is null.
export function changesIn(element) {
  const fields = element.closest("[data-fields]") ?? element.querySelector("[data-fields]");
  const before = givenTo(fields.firstElementChild) ?? {};
  const after = valuesIn(fields);
  const own = (object, name) => (Object.hasOwn(object, name) ? object[name] : undefined);
  const names = Object.keys({ ...before, ...after });
  const changed = names.filter((name) => JSON.stringify(own(before, name)) !== JSON.stringify(own(after, name)));
  return Object.fromEntries(changed.map((name) => [name, own(after, name) ?? null]));
}

const parseExactly = (text) => JSON.parse(text, (key, value, context) => (typeof value === "number" ? JSON.rawJSON(context.source) : value));
const givenTo = (input) => (input.dataset.given ? parseExactly(input.dataset.given) : undefined);
const controlOf = (input) => input.querySelector("input, select, textarea");
const partsOf = (input) => [...input.querySelectorAll(".input")].filter((part) => part.parentElement.closest(".input") === input);

function valueOf(input) {
  const { control: kind } = input.dataset;
  if (kind === "either") {
    const chosen = valueOf(partsOf(input)[controlOf(input).selectedIndex]);
    return chosen === undefined && input.dataset.given === "null" ? null : chosen;
  }
  if (["object", "list", "tuple"].includes(kind)) return groupValue(input);
  const control = controlOf(input);
  if (isUntouched(control)) return givenTo(input);
  if (control.value === "") return undefined;
  if (kind === "choice") return parseExactly(control.value);
  if (kind === "number") return JSON.rawJSON(digitsOf(control.value) ?? refuse(control, "badNumber"));
  if (kind === "decimal") return decimalOf(control.value);
  if (kind !== "json") return control.value;
  try {
    return parseExactly(control.value);
  } catch {
    return refuse(control, "badJson");
  }
}

function isUntouched(control) {
  if (control.options) return control.value === (control.querySelector("[selected]")?.value ?? "");
  return control.value === control.defaultValue;
}

function groupValue(input) {
  const parts = partsOf(input);
  const given = givenTo(input);
  if (!parts.length) {
    if (given === null) return null;
    const wasEmpty = given !== undefined && !Object.keys(given).length;
    if (!wasEmpty && !("required" in input.dataset)) return undefined;
  }
  if (input.dataset.control !== "object") return parts.map((part) => valueOf(part) ?? null);
  const values = new Map(Object.keys(given ?? {}).map((name) => [name, undefined])); // in the order that they came in
  for (const part of parts) {
    const key = part.parentElement.querySelector(":scope > [data-key]");
    const name = key ? key.value : part.dataset.name;
    if (values.get(name) !== undefined) refuse(key, "repeatedKey");
    values.set(name, valueOf(part));
  }
  return Object.fromEntries([...values].filter(([, value]) => value !== undefined));
}

// A number as JSON writes it, from one as people do: "+5", ".5", "007" or full-width digits.
function digitsOf(text) {
  const [, sign, whole, fraction, exponent] = text.normalize("NFKC").trim().match(/^([-+]?)(\d*)(?:\.(\d*))?(e[-+]?\d+)?$/i) ?? [];
  if (!whole && !fraction) return undefined;
  return `${sign === "-" ? "-" : ""}${BigInt(whole)}${fraction ? `.${fraction}` : ""}${exponent ?? ""}`;
}

// Its schema takes a number or text. As text, it keeps the digits that a float would lose.
const decimalOf = (text) => (String(Number(text)) === text && digitsOf(text) ? JSON.rawJSON(text) : text);

function refuse(control, problem) {
  const message = control.closest("[data-fields]").dataset[problem] ?? document.body.dataset[problem];
  control.setAttribute("aria-invalid", "true");
  control.addEventListener("input", () => control.removeAttribute("aria-invalid"), { once: true });
  control.focus();
  throw new Error(`${control.closest(".input").dataset.name}: ${message}`.replace(/^: /, ""));
}

function limitRows(rows) {
  const add = rows.querySelector(":scope > [data-add]");
  if (add?.dataset.most) add.hidden = rows.querySelectorAll(":scope > .item").length >= Number(add.dataset.most);
  return add;
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-fields] :is([data-add], [data-remove])");
  if (!button) return;
  const rows = button.closest(".parts");
  if ("add" in button.dataset) {
    const template = button.previousElementSibling;
    const row = template.content.firstElementChild.cloneNode(true);
    template.before(row);
    limitRows(rows);
    row.querySelector("input, select, textarea, button").focus();
  } else {
    button.closest(".item").remove();
    limitRows(rows)?.focus();
  }
  rows.dispatchEvent(new Event("input", { bubbles: true }));
});

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-alternative]")) return;
  target.parentElement.querySelectorAll(":scope > fieldset").forEach((alternative, at) => {
    alternative.disabled = alternative.hidden = at !== target.selectedIndex;
  });
});

// A short text is a textarea too, so that pasted lines survive. Enter there does what it does in an input.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches("[data-fields] textarea[rows='1']")) return;
  if (event.keyCode === 229) return; // Safari's only sign that this Enter ends the composing of Chinese
  if (event.target.value.includes("\n")) return;
  event.preventDefault();
  if (!event.repeat) [...(event.target.form?.elements ?? [])].find((element) => element.type === "submit")?.click();
});
