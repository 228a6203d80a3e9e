// Making a sign-in link. Only the browser knows the console's address.
import { report, request, valuesOf } from "./api.js";
import { once } from "./once.js";

const dialog = document.getElementById("new-link");
const form = dialog.querySelector("form.stack");

async function makeLink() {
  const { secret } = await (await request("v1/tokens", { ...valuesOf(form), kind: "link" })).json();
  const revealed = dialog.querySelector("[data-revealed]");
  form.hidden = true;
  revealed.hidden = false;
  revealed.querySelector("pre").textContent = new URL(`signin#${secret}`, document.baseURI);
  revealed.querySelector("[data-copies]").focus();
  dialog.addEventListener("close", () => location.reload());
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  once(form, makeLink).catch(report);
});

// A page without TLS has no clipboard, so the text is also selected, ready for Ctrl+C.
for (const button of document.querySelectorAll("[data-copies]")) {
  button.addEventListener("click", async () => {
    const text = button.closest("[data-revealed]").querySelector("pre");
    getSelection().selectAllChildren(text);
    const isCopied = await navigator.clipboard?.writeText(text.textContent).then(() => true, () => false);
    if (isCopied) button.textContent = button.dataset.copies;
  });
}
