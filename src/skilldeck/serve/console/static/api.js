// Talking to the server. Text from it only ever becomes textContent; the only HTML is the server's own, escaped there.
import { localTimes } from "./times.js";

export async function request(url, body, method = "POST", moreHeaders = {}) {
  const headers = { "Content-Type": "application/json", "X-CSRF-Token": document.querySelector("meta[name=csrf]").content };
  const response = await fetch(url, { method, headers: { ...headers, ...moreHeaders }, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error(document.body.dataset.offline);
  });
  if (response.ok) return response;
  // The API's own advice is for programs.
  if (response.status === 401) throw Object.assign(new Error(document.body.dataset.signedOut), { status: 401 });
  const { error } = await response.json().catch(() => ({ error: { message: response.statusText } }));
  const place = error.file && [error.file, error.line].filter(Boolean).join(":");
  throw Object.assign(new Error([place, error.message, error.mend].filter(Boolean).join(" ")), { status: response.status });
}

export async function load(url, into) {
  into.innerHTML = await (await request(url, undefined, "GET")).text();
  localTimes(into);
}

export async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
  }
}

// Returns a function that shows a run's steps in `into`. Calls that come faster than the server answers are merged.
export function stepsIn(into) {
  let wanted, busy;
  return async (run) => {
    wanted = run;
    if (busy) return;
    for (busy = true; wanted; ) {
      const url = `runs/${wanted}/steps`;
      wanted = null;
      await load(url, into).catch(report);
    }
    busy = false;
  };
}

// A form's named fields as an object. Empty ones are left out.
export function valuesOf(form) {
  const values = Object.create(null);
  for (const field of Element.prototype.querySelectorAll.call(form, "[name]")) {
    const { name, value, dataset } = field;
    if (field.type === "checkbox") values[name] = [...(values[name] ?? []), ...(field.checked ? [value] : [])];
    else if (value === "") continue;
    else if ("list" in dataset) values[name] = value.split(/[,，]/).map((item) => item.trim()).filter(Boolean);
    else if (field.type === "number" && !/^-?[1-9]\d*$/.test(value)) values[name] = field.valueAsNumber;
    else values[name] = "json" in dataset || field.type === "number" ? parsed(field) : value;
  }
  return values;
}

// A long integer, such as an id, keeps every digit.
const exact = (key, value, context) => (Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(context.source) : value);

function parsed(field) {
  try {
    return JSON.parse(field.value, exact);
  } catch {
    field.focus();
    throw new Error(`${field.name}: ${document.body.dataset.badJson}`);
  }
}

const NOTICE_MS = 6000;
let fading;

function toast(text, isError) {
  const element = document.getElementById("toast");
  element.textContent = text;
  element.classList.toggle("fine", !isError);
  element.hidePopover();
  element.showPopover(); // anew, so that it stands above a dialog
  clearTimeout(fading);
  if (!isError) fading = setTimeout(() => element.hidePopover(), NOTICE_MS);
}

export const report = (error) => toast(error.message, true);
export const notify = (text) => toast(text, false);
