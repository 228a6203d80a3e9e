// What is typed into a form outlasts a reload, another page and a new sign-in, for as long as the tab is open.

// Restores the form's text areas. Gives a function to call once they are saved.
export function keepTyping(form) {
  const key = `unsaved ${location.pathname}${location.search}`;
  const areas = [...form.querySelectorAll("textarea")];
  const typed = JSON.parse(sessionStorage.getItem(key)) ?? [];
  areas.forEach((area, at) => (area.value = typed[at] ?? area.value));
  const keep = () => {
    sessionStorage.setItem(key, JSON.stringify(areas.map((area) => (area.value === area.defaultValue ? null : area.value))));
  };
  keep(); // typing may have begun before this script was loaded
  form.addEventListener("input", keep);
  return () => sessionStorage.removeItem(key);
}
