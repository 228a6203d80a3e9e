// The form that tries a skill.
import { eventsOf, report, request, stepsIn, valuesOf } from "./api.js";

const form = document.getElementById("try");
const button = document.getElementById("call");
const result = document.getElementById("tried");
const { url, version } = button.dataset;
const showSteps = stepsIn(result);

async function follow(send) {
  button.disabled = true;
  try {
    for await (const event of eventsOf(await send())) {
      result.hidden = false;
      showSteps(event.run_id);
    }
  } catch (error) {
    report(error);
  }
  button.disabled = false;
}

// Not form.addEventListener: a parameter of that name would stand in its place.
EventTarget.prototype.addEventListener.call(form, "submit", (event) => {
  event.preventDefault();
  follow(() => request(url, { arguments: valuesOf(form), version, stream: true }));
});

result.addEventListener("answered", (event) => {
  event.preventDefault();
  follow(() => request(`v1/runs/${event.detail.run}/events`, undefined, "GET"));
});
