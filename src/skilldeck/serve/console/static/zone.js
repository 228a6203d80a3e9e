// Tells the server the viewer's time zone. A page with `data-zone` was drawn for some zone, and is drawn again for a new one.

const cookie = `zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}`;
const isKnown = () => document.cookie.split("; ").includes(cookie);

if (!isKnown()) {
  document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
  if (isKnown() && document.querySelector("[data-zone]")) location.reload();
}
