import { bubble, byId, element, keepDrawn, request } from "./page.js";

document.cookie = "staff=manager; SameSite=Strict";

// A card is made once and stays, so a reload keeps what is being typed, and no other call slides under the pointer.
const approvals = new Map();
const chats = new Map();

keepDrawn("desk/work", (work) => {
  const waiting = new Map(work.approvals.map((pending) => [`${pending.run}/${pending.key}`, pending]));
  for (const [id, pending] of waiting) {
    if (!approvals.has(id)) approvals.set(id, byId("approvals").appendChild(approvalCard(pending)));
  }
  for (const [id, card] of approvals) card.disabled = !waiting.has(id);

  for (const chat of work.chats) {
    if (!chats.has(chat.user)) chats.set(chat.user, byId("chats").appendChild(chatCard(chat)));
    const bubbles = chat.messages.map(({ role, text, attachments }) =>
      bubble(role, [text, ...attachments.map(({ name }) => `[${name}]`)].join(" ")),
    );
    chats.get(chat.user).querySelector("div").replaceChildren(...bubbles);
  }
  for (const [user, card] of chats) card.disabled = !work.chats.some((chat) => chat.user === user);
});

function approvalCard(pending) {
  const call = { run: pending.run, call: pending.key };
  const amount = element("input", { ariaLabel: "Yuan · 金额", value: pending.arguments.yuan ?? "" });
  const amended = () => (amount.value === amount.defaultValue ? {} : { arguments: { yuan: amount.value } });
  amount.defaultValue = amount.value;
  return card(
    `${pending.user}: ${pending.skill}`,
    bubble("user", pending.request),
    element("p", {}, element("code", {}, JSON.stringify(pending.arguments))),
    element("p", {}, pending.explanation),
    "yuan" in pending.arguments ? amount : "",
    action("Approve · 批准", () => post("approve", { ...call, ...amended() })),
    action("Deny · 拒绝", () => post("deny", call)),
  );
}

function chatCard({ user: customer, reason }) {
  const text = element("input", { ariaLabel: "Reply · 回复" });
  const reply = async () => {
    if (text.value.trim()) await post("reply", { customer, text: text.value });
    text.value = "";
  };
  return card(
    `${customer}: ${reason}`,
    element("div", { role: "log" }),
    text,
    action("Send · 发送", reply),
    action("Hand back · 交还", () => post("take-back", { customer })),
  );
}

function card(title, ...children) {
  return element("fieldset", {}, element("legend", {}, title), ...children);
}

function action(label, work) {
  const button = element("button", {}, label);
  button.onclick = async () => {
    button.disabled = true;
    byId("status").textContent = "";
    await work().catch((error) => (byId("status").textContent = error.message));
    button.disabled = false;
  };
  return button;
}

function post(path, data) {
  const headers = { "content-type": "application/json" };
  return request(`desk/${path}`, { method: "POST", headers, body: JSON.stringify(data) });
}
