import { report, request } from "./api.js";
import "./zone.js";

async function signIn(secret, refusal) {
  for (const notice of document.querySelectorAll("#spent, #refused")) notice.hidden = true;
  try {
    await request("signin", { secret });
  } catch (error) {
    return error.status === 401 ? (document.getElementById(refusal).hidden = false) : report(error);
  }
  const next = URL.parse(new URLSearchParams(location.search).get("next") ?? ".", document.baseURI);
  location.replace(next?.href.startsWith(document.baseURI) ? next : document.baseURI);
}

function useLink() {
  const secret = location.hash.slice(1);
  if (!secret) return;
  history.replaceState(null, "", location.pathname + location.search);
  signIn(secret, "spent");
}

document.getElementById("signin").addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(document.getElementById("secret").value, "refused");
});
document.getElementById("address").textContent = ` --url ${document.baseURI.replace(/\/$/, "")}`;
addEventListener("hashchange", useLink);
useLink();
