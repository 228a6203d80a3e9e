// Trying an edit beside the version that it was made from: on the cases, and on recent conversations.
import { eventsOf, report, request, valuesOf } from "./api.js";
import { filled } from "./findings.js";
import { once } from "./once.js";

const { skill, base, version } = document.getElementById("edit").dataset;
const status = document.getElementById("replay-status");
const stop = document.getElementById("stop-replay");
const replayed = document.getElementById("replayed");
const words = JSON.parse(replayed.dataset.words);

function onSubmit(id, work) {
  const form = document.getElementById(id);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    once(form, () => work(valuesOf(form))).catch(report);
  });
}

onSubmit("evaluate", async ({ model }) => {
  for (const each of [base, version]) await request("v1/evals", { models: [model], versions: { [skill]: each } });
  location.reload();
});

async function replay(each, options, signal) {
  const response = await request("v1/replays", { ...options, versions: { [skill]: each }, stream: true });
  for await (const event of eventsOf(new Response(response.body.pipeThrough(new TransformStream(), { signal })))) {
    if (event.type === "report") return event.report.runs;
    if (event.type === "error") throw new Error(`${event.error.message} ${event.error.mend}`);
    status.textContent = filled(status.dataset.progress, { version: each, ...event });
  }
  throw new Error(status.dataset.broken);
}

// A model words nearly every answer differently, so that alone is not a difference between the versions.
function outcomeOf(run) {
  const differences = run.differences.filter(({ kind, minor }) => !minor && kind !== "answer");
  const state = run.status === "changed" && !differences.length ? "same" : run.status;
  return [words[state], ...differences.map(({ summary }) => summary), run.reason].filter(Boolean).join("\n");
}

function showReplays(before, after) {
  const earlier = new Map(before.map((run) => [run.run, outcomeOf(run)]));
  const rows = after.filter((run) => earlier.has(run.run)).map((run) => ({ run, outcomes: [earlier.get(run.run), outcomeOf(run)] }));
  const differs = ({ outcomes }) => outcomes[0] !== outcomes[1];
  const body = replayed.querySelector("tbody");
  body.replaceChildren();
  for (const row of rows.toSorted((one, other) => differs(other) - differs(one))) {
    const line = body.insertRow();
    line.classList.toggle("current", differs(row));
    line.insertCell().append(Object.assign(document.createElement("a"), { href: `runs/${row.run.run}`, textContent: row.run.request || row.run.run }));
    for (const outcome of row.outcomes) line.insertCell().textContent = outcome;
  }
  replayed.hidden = !rows.length;
  status.textContent = filled(status.dataset.ended, { count: rows.filter(differs).length, total: rows.length });
}

onSubmit("replay", async (options) => {
  const stopping = new AbortController();
  stop.onclick = () => stopping.abort();
  [stop.hidden, replayed.hidden] = [false, true];
  try {
    showReplays(await replay(base, options, stopping.signal), await replay(version, options, stopping.signal));
  } catch (error) {
    status.textContent = stopping.signal.aborted ? status.dataset.stopped : error.message;
  } finally {
    if (document.activeElement === stop) stop.previousElementSibling.focus();
    stop.hidden = true;
  }
});
