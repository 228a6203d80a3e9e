// The form that tries a skill.
import { eventsOf, report, request, stepsIn } from "./api.js";
import { valuesIn } from "./fields.js";
import { once } from "./once.js";

const form = document.getElementById("try");
const result = document.getElementById("tried");
const outdated = document.getElementById("outdated");
const { api, version, broken, rolledBack } = form.dataset;
const isOfActive = "active" in form.dataset;
const showSteps = stepsIn(result);

// The idempotency key of each call whose end has not been seen. Sending it again finds the same run.
const keys = new Map();
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

async function follow(response) {
  try {
    for await (const event of eventsOf(response)) {
      result.hidden = false;
      showSteps(event.run_id);
      if (event.type === "end") return event.run;
    }
  } catch {
    // A stream that fails and one that stops early get the same message.
  }
  throw new Error(broken);
}

async function refuseIfRolledBack() {
  const versions = await (await request(`${api}/versions`, undefined, "GET")).json();
  if (versions.some((entry) => entry.version === version && entry.state === "rolled_back")) throw new Error(rolledBack);
}

async function call() {
  const text = JSON.stringify(valuesIn(form)); // as text, long decimals keep their digits
  if (!isOfActive) await refuseIfRolledBack();
  if (!keys.has(text)) keys.set(text, newKey());
  // The active version's form names none, so that the server runs whichever is active by now.
  const body = { arguments: text, version: isOfActive ? undefined : version, stream: true };
  const run = await follow(await request(`${api}/calls`, body, "POST", { "Idempotency-Key": keys.get(text) }));
  keys.delete(text);
  outdated.hidden = (run.calls[0]?.version || version) === version;
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  once(form, call).catch(report);
});

result.addEventListener("answered", (event) => {
  event.preventDefault();
  request(`v1/runs/${event.detail.run}/events`, undefined, "GET").then(follow).catch(report);
});
