import { report, request } from "./api.js";

async function signIn(secret) {
  try {
    await request("signin", { secret });
  } catch (error) {
    return error.status === 401 ? (document.getElementById("refused").hidden = false) : report(error);
  }
  const next = URL.parse(new URLSearchParams(location.search).get("next") ?? ".", document.baseURI);
  location.replace(next?.href.startsWith(document.baseURI) ? next : document.baseURI);
}

function useLink() {
  const secret = location.hash.slice(1);
  if (!secret) return;
  history.replaceState(null, "", location.pathname + location.search);
  signIn(secret);
}

document.getElementById("signin").addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(document.getElementById("secret").value);
});
addEventListener("hashchange", useLink);
useLink();
