import { bubble, byId, element, keepDrawn, request } from "./page.js";

const WORDS = {
  c1: { lang: "zh", title: "在线客服", text: "消息", send: "发送", photo: "照片", staff: "客服后台", failed: "出错了，请再试一次。" },
  c2: { lang: "en", title: "Customer service", text: "Message", send: "Send", photo: "Photo", staff: "Staff", failed: "That did not work. Please try again." },
};
const customer = document.cookie.match(/customer=(c\d)/)?.[1] ?? "c1";
const words = WORDS[customer];
const signIn = (id) => (document.cookie = `customer=${id}; SameSite=Strict`);
let key = crypto.randomUUID(); // it names the message that is being written, however often that is sent
let isSending = false;

signIn(customer);
document.documentElement.lang = words.lang;
for (const id of ["title", "send", "staff"]) byId(id).textContent = words[id];
for (const id of ["text", "photo"]) byId(id).ariaLabel = words[id];
byId("customer").value = customer;
byId("customer").onchange = (event) => {
  signIn(event.target.value);
  location.reload();
};

const redraw = keepDrawn("chat", ({ messages, choices }) => {
  if (isSending) return;
  byId("messages").replaceChildren(...messages.map(drawMessage));
  byId("choices").replaceChildren(...choices.map(drawChoice));
  byId("form").scrollIntoView();
});

function drawMessage({ role, text, attachments }) {
  const photos = attachments.map(({ name, reference }) =>
    element("img", { alt: name, src: `photo?${new URLSearchParams({ reference })}` }),
  );
  return bubble(role, text, ...photos);
}

function drawChoice(choice) {
  const choose = () => {
    byId("text").value = choice;
    byId("form").requestSubmit();
  };
  return element("button", { onclick: choose }, String(choice));
}

async function* eventsOf(response) {
  let rest = "";
  for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
    const lines = (rest + piece).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

async function send(body) {
  const response = await request("chat", { method: "POST", body });
  const answer = bubble("assistant");
  byId("messages").append(bubble("user", body.get("text")), answer);
  byId("choices").replaceChildren();
  for await (const event of eventsOf(response)) {
    if (event.type === "text") answer.append(event.text);
    if (event.type === "reset") answer.replaceChildren();
    if (event.type === "progress") byId("status").textContent = event.text;
    if (event.type === "end") return event.run;
  }
  throw new Error(words.failed);
}

byId("form").oninput = () => (key = crypto.randomUUID());
byId("form").onsubmit = async (event) => {
  event.preventDefault();
  const body = new FormData(event.target);
  if (isSending || !(body.get("text").trim() || body.get("photo").size)) return;
  body.set("key", key);
  isSending = byId("text").readOnly = byId("send").disabled = true;
  byId("status").textContent = "…";
  try {
    const run = await send(body);
    byId("status").textContent = run.error ? words.failed : "";
    event.target.reset();
    key = crypto.randomUUID();
  } catch (error) {
    byId("status").textContent = error.message; // the message stays in the form, with its key
  }
  isSending = byId("text").readOnly = byId("send").disabled = false;
  await redraw();
};
