// An approver changes a call's arguments. While those fields are open, Approve says so and sends the changes.
import { changesIn } from "./fields.js";

// What a button adds to its request.
export function amendmentBy(button) {
  const fields = "amendedLabel" in button.dataset && button.form.querySelector(".amend[open]");
  const changes = fields ? changesIn(fields) : {};
  return Object.keys(changes).length ? { arguments: changes } : {};
}

function followToggle({ target }) {
  if (!target.matches(".amend")) return;
  target.querySelector("fieldset").disabled = !target.open; // or a field that is hidden could refuse the form
  const button = target.closest("form").querySelector("[data-amended-label]");
  button.querySelector("span").textContent = target.open ? button.dataset.amendedLabel : button.dataset.label;
}

document.addEventListener("toggle", followToggle, true);
