// Lint as you go: the card that `live_findings` makes in templates/skill_parts.html.
import { report } from "./api.js";

const PAUSE_MS = 350;
const card = document.getElementById("lint");

export const filled = (text, values) => text.replace(/\{(\w+)\}/g, (whole, name) => values[name]);

// With `goToLine`, each finding has a button for its line.
export function showFindings(findings, goToLine) {
  const items = findings.map((finding) => {
    const item = card.querySelector("template").content.cloneNode(true);
    const [badge, line] = [item.querySelector(".badge"), item.querySelector("button")];
    badge.textContent = finding.rule;
    badge.classList.add(finding.severity);
    item.querySelector("[data-message]").textContent = finding.message;
    item.querySelector("[data-rewrite]").textContent = finding.rewrite;
    line.hidden = !goToLine || !finding.line;
    line.textContent = filled(line.textContent, finding);
    line.addEventListener("click", () => goToLine(finding.line));
    return item;
  });
  card.querySelector("ul").replaceChildren(...items);
  const status = card.querySelector("[role=status]");
  status.textContent = findings.length ? filled(status.dataset.some, { count: findings.length }) : status.dataset.none;
  status.className = `status ${findings.some(({ severity }) => severity === "error") ? "bad" : findings.length ? "warn" : "good"}`;
}

// Calls `check` now, and after each pause in the typing. Only its latest answer goes to `show`.
export function checkAsTyped(form, check, show) {
  let timer;
  let latest = 0;
  async function run() {
    const turn = ++latest;
    const answer = await check();
    if (turn === latest) show(answer);
  }
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => run().catch(report), PAUSE_MS);
  });
  run().catch(report);
}
