// Times are sent in UTC, and shown in the viewer's zone.

const clock = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };

export function localTimes(within) {
  const language = document.documentElement.lang;
  for (const time of within.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
    time.textContent = date.toLocaleString(language, { ...clock, year });
    time.title = date.toLocaleString(language);
  }
}
