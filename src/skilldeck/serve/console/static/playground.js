import { eventsOf, report, request, stepsIn } from "./api.js";

const [messages, composer, input, model, send, stop, steps] = ["messages", "composer", "request", "model", "send", "stop", "steps"].map(
  (id) => document.getElementById(id),
);
const session = `playground-${Date.now().toString(36)}`;
const showSteps = stepsIn(steps);
const answers = new Map(); // by run
let current;

function say(kind, text) {
  messages.querySelector(".empty")?.remove();
  return messages.appendChild(Object.assign(document.createElement("p"), { className: `message ${kind}`, textContent: text }));
}

const asText = (output) => (output === null || typeof output === "string" ? output : JSON.stringify(output, null, 2));

function conclude(answer, run) {
  answer.className = `message answer ${run.status}`;
  const waitsForApprover = run.status === "paused" && run.pending.every((each) => each.question === null);
  answer.textContent = waitsForApprover ? messages.dataset.paused : asText(run.output) || run.error?.message || "";
  answer.onclick = () => showSteps(run.id);
  if (waitsForApprover) watch(answer, run);
}

const rejoin = (answer, id) => follow(answer, () => request(`v1/runs/${id}/events`, undefined, "GET"));

// Someone may decide elsewhere, and then the run goes on.
function watch(answer, run) {
  setTimeout(async () => {
    if (!answer.classList.contains("paused")) return;
    const now = await request(`v1/runs/${run.id}`, undefined, "GET").then((response) => response.json(), () => run);
    const moved = now.status !== "paused" || now.calls.length !== run.calls.length;
    if (moved && !send.hidden) rejoin(answer, run.id);
    else watch(answer, run);
  }, 1500);
}

// A line for each call that says how far it has got, until that call ends.
function showProgress(answer, event) {
  const key = event.call_key;
  let line = [...answer.querySelectorAll(".progress")].find((each) => each.dataset.call === key);
  if (!line) {
    line = answer.appendChild(Object.assign(document.createElement("label"), { className: "progress" }));
    line.dataset.call = key;
  }
  const bar = document.createElement("progress");
  if (event.fraction !== null) bar.value = event.fraction;
  line.replaceChildren(bar, event.text);
}

// What came before a call or a retry is not the answer. Other calls may still be at work.
function clear(answer, key) {
  answer.replaceChildren(...[...answer.querySelectorAll(".progress")].filter((line) => line.dataset.call !== key));
}

async function follow(answer, start) {
  [send.hidden, stop.hidden] = [true, false];
  answer.className = "message answer running";
  try {
    for await (const event of eventsOf(await start())) {
      answers.set((current = event.run_id), answer);
      if (event.type === "text") answer.append(event.text);
      else if (event.type === "progress") showProgress(answer, event);
      else if (event.type === "end") conclude(answer, event.run);
      else clear(answer, event.call?.key);
      if (event.type !== "text" && event.type !== "progress") showSteps(event.run_id);
      messages.scrollTop = messages.scrollHeight;
    }
  } catch (error) {
    Object.assign(answer, { className: "message answer failed", textContent: error.message });
  }
  [send.hidden, stop.hidden, current] = [false, true, null];
}

composer.addEventListener("submit", (event) => {
  event.preventDefault();
  const text = input.value.trim();
  if (!text || send.hidden) return;
  input.value = "";
  say("question", text);
  follow(say("answer", ""), () => request("v1/runs", { request: text, session, model: model.value, stream: true }));
});

input.addEventListener("keydown", (event) => {
  // Enter also ends the composing of Chinese, and must not send it then.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  composer.requestSubmit();
});

stop.addEventListener("click", () => current && request(`v1/runs/${current}/cancel`).catch(report));

steps.addEventListener("answered", (event) => {
  event.preventDefault();
  rejoin(answers.get(event.detail.run), event.detail.run);
});

for (const example of messages.querySelectorAll(".examples button")) {
  example.addEventListener("click", () => {
    input.value = example.textContent;
    input.focus();
  });
}
