// An open conversation. The server sends it as HTML whenever it changes, and this page only ever shows the latest.
import { eventsOf, report, request, stepsIn } from "./api.js";
import "./composer.js";
import { valuesIn } from "./fields.js";
import { update } from "./live.js";
import { once, steadily } from "./once.js";
import { localTimes } from "./times.js";

const SILENCE_MS = 40_000; // the server sends something every 15 seconds
const FIRST_RETRY_MS = 500;
const LONGEST_RETRY_MS = 5000;
const NEAR_THE_END = 60; // pixels

const [conversation, transcript, messages, connection, steps] = ["conversation", "transcript", "messages", "connection", "steps"].map(
  (id) => document.getElementById(id),
);
const loadSteps = steps ? stepsIn(steps) : () => {};
let stepsOf = transcript.dataset.latest;
let draft = "";

function parsed(html) {
  const template = Object.assign(document.createElement("template"), { innerHTML: html });
  localTimes(template.content);
  return template.content.firstElementChild;
}

function showSteps(run) {
  stepsOf = run;
  if (run) loadSteps(run);
}

function show(frame) {
  const wasAtTheEnd = messages.scrollHeight - messages.scrollTop - messages.clientHeight < NEAR_THE_END;
  const focused = document.activeElement;
  const keepToTheEnd = () => wasAtTheEnd && (messages.scrollTop = messages.scrollHeight);
  if (frame.transcript) {
    steadily(() => {
      update(transcript, parsed(frame.transcript));
      keepToTheEnd();
    });
  }
  draft = frame.draft ?? draft;
  const place = messages.querySelector("[data-draft]");
  if (place && draft) update(place.firstElementChild, parsed(draft));
  keepToTheEnd();
  if (frame.steps || frame.transcript) showSteps(frame.steps ? frame.steps[0] : stepsOf);
  if (focused.isConnected) return;
  const input = document.getElementById("request");
  (input?.checkVisibility() ? input : messages).focus({ preventScroll: true });
}

// Until the connection ends. Gives whether anything came.
async function listen(stopper) {
  let silence = setTimeout(() => stopper.abort(), SILENCE_MS);
  let hasHeard = false;
  try {
    const response = await fetch(conversation.dataset.follows, { signal: stopper.signal });
    if (response.status === 401) return { refusal: document.body.dataset.signedOut };
    if ([400, 403, 404].includes(response.status)) return { refusal: (await response.json()).error.message };
    for await (const frame of eventsOf(response)) {
      clearTimeout(silence);
      silence = setTimeout(() => stopper.abort(), SILENCE_MS);
      hasHeard = true;
      connection.textContent = "";
      show(frame);
    }
  } catch (error) {
    if (error.name !== "AbortError") console.warn(error);
  } finally {
    clearTimeout(silence);
    stopper.abort();
  }
  return { hasHeard };
}

// A browser has about six connections to a server, so a tab that is out of sight gives its own up.
async function keepFollowing() {
  for (let pause = FIRST_RETRY_MS; ; pause = Math.min(pause * 2, LONGEST_RETRY_MS)) {
    if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    const stopper = new AbortController();
    document.addEventListener("visibilitychange", () => stopper.abort(), { signal: stopper.signal });
    const { refusal, hasHeard } = await listen(stopper);
    if (refusal) {
      connection.textContent = `${connection.dataset.ended} ${refusal}`;
      return;
    }
    if (hasHeard) pause = FIRST_RETRY_MS;
    if (document.hidden) continue;
    connection.textContent ||= connection.dataset.lost;
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

// The server's next frame shows what a button has done, so the page is not loaded again.
function stayOnThePage(event) {
  event.preventDefault();
  if (steps?.contains(event.target)) showSteps(stepsOf);
}

// On the button itself, since a frame may remove it before its request has been answered.
conversation.parentElement.addEventListener("click", ({ target }) => target.closest("[data-api]")?.addEventListener("answered", stayOnThePage));

messages.addEventListener("click", ({ target }) => {
  const run = target.closest("[data-steps]")?.dataset.steps;
  if (!run) return;
  showSteps(run);
  steps.focus();
});

messages.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  const { answers, call } = form.dataset;
  const send = async () => {
    const value = valuesIn(form);
    if (value !== undefined) await request(answers, { call, value, wait: false });
    else form.querySelector("input, select, textarea")?.focus();
  };
  if (answers) once(form, send).catch(report);
});

// A new conversation gets its address at once, so that a reload keeps it.
if (conversation.dataset.address) history.replaceState(null, "", conversation.dataset.address);
messages.scrollTop = messages.scrollHeight;
if (conversation.dataset.follows) keepFollowing();
