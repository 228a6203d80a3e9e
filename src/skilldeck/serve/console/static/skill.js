// The form that tries a skill.
import { eventsOf, report, request, stepsIn } from "./api.js";
import { valuesIn } from "./fields.js";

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

form.addEventListener("submit", (event) => {
  event.preventDefault();
  follow(() => request(url, { arguments: JSON.stringify(valuesIn(form)), version, stream: true }));
});

result.addEventListener("answered", (event) => {
  event.preventDefault();
  follow(() => request(`v1/runs/${event.detail.run}/events`, undefined, "GET"));
});
