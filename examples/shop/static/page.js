// What both pages use. Strings are only ever added as text, so nobody's words can become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function bubble(role, ...children) {
  return element("p", { className: `bubble ${role}` }, ...children);
}

export async function request(path, options) {
  const response = await fetch(path, options);
  if (!response.ok) throw new Error(String((await response.json()).detail));
  return response;
}

// Draws now, and again whenever the server says that something has changed. Gives a way to draw at once.
export function keepDrawn(path, draw) {
  let latest = Promise.resolve();
  const load = async () => draw(await (await request(path)).json());
  const again = () => (latest = latest.then(load, load)); // in turn, so that an old answer never comes last
  new EventSource("news").onmessage = again;
  return again;
}
