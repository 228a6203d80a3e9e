// Writing a message: the user's to the model, or the staff's to the user.
import { request } from "./api.js";
import { once } from "./once.js";
import { keepTyping } from "./unsaved.js";

const byId = (id) => document.getElementById(id);
const [conversation, composer, input, picker, attached] = ["conversation", "composer", "request", "files", "attached"].map(byId);

// Beside the field, because the page's usual notice would cover Send.
const report = (error) => (byId("problem").textContent = error.message);

// A reply outlasts a look at another page. What a user types is not kept, as it may hold a password.
const forgetDraft = composer && conversation.dataset.side === "staff" ? keepTyping(composer) : () => {};

let files = [];
let unconfirmed = null; // a message that may have arrived, and the key that it was sent with

// Not crypto.randomUUID, which a page that is served over plain HTTP lacks.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

function asUpload(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, data: reader.result });
    reader.onerror = () => reject(new Error(`${file.name}: ${reader.error.message}`));
    reader.readAsDataURL(file);
  });
}

function chipFor(file) {
  const button = Object.assign(document.createElement("button"), { type: "button", className: "small", textContent: `${file.name} ×` });
  button.ariaLabel = composer.dataset.remove.replace("{name}", () => file.name);
  button.addEventListener("click", () => {
    setFiles(files.filter((each) => each !== file));
    input.focus();
  });
  const item = document.createElement("li");
  item.append(button);
  return item;
}

function setFiles(chosen) {
  files = chosen;
  attached.replaceChildren(...files.map(chipFor));
}

function attach(added) {
  const all = [...files, ...added];
  const bytes = all.reduce((sum, file) => sum + file.size, 0);
  const { mostFiles, mostBytes, tooMuch } = composer.dataset;
  if (all.length > Number(mostFiles) || bytes > Number(mostBytes)) report(new Error(tooMuch));
  else setFiles(all);
}

function bodyOf(text, attachments) {
  const { side, session } = conversation.dataset;
  if (side === "staff") return { text, attachments, role: "assistant", by: composer.dataset.by };
  return { request: text, attachments, session, model: byId("model").value, wait: false };
}

// The text stays in the field until the server has it.
async function send() {
  const [typed, sentFiles] = [input.value, files];
  if (!typed.trim() && !sentFiles.length) return;
  byId("problem").textContent = "";
  const body = bodyOf(typed.trim(), await Promise.all(sentFiles.map(asUpload)));
  const content = JSON.stringify(body);
  if (unconfirmed?.content !== content) unconfirmed = { content, key: newKey() };
  forgetDraft(); // after a reload it would get a new key, and could be sent twice
  try {
    await request(composer.dataset.to, body, "POST", { "Idempotency-Key": unconfirmed.key });
  } catch (error) {
    const wasRefused = error.status < 500;
    throw wasRefused ? error : new Error(`${error.message} ${composer.dataset.unsure}`);
  }
  unconfirmed = null;
  forgetDraft();
  if (input.value.startsWith(typed)) input.value = input.value.slice(typed.length);
  setFiles(files.filter((file) => !sentFiles.includes(file)));
  byId("messages").scrollTop = byId("messages").scrollHeight;
}

function onKey(event) {
  // Enter also ends the composing of Chinese. Safari says so only by the key code 229.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  if (!event.repeat) composer.requestSubmit();
}

function takeFilesOf(event, transfer) {
  if (!transfer.files.length) return;
  event.preventDefault();
  attach(transfer.files);
}

function stop() {
  const run = byId("transcript").dataset.running;
  if (run) request(`v1/runs/${run}/cancel`).catch(report);
  input.focus();
}

function setUp() {
  composer.addEventListener("submit", (event) => {
    event.preventDefault();
    once(composer, send).catch(report);
  });
  input.addEventListener("keydown", onKey);
  // Cells that are copied from a spreadsheet come with a picture of themselves.
  input.addEventListener("paste", (event) => event.clipboardData.getData("text") || takeFilesOf(event, event.clipboardData));
  composer.addEventListener("dragover", (event) => event.preventDefault());
  composer.addEventListener("drop", (event) => takeFilesOf(event, event.dataTransfer));
  byId("attach").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    attach(picker.files);
    picker.value = ""; // so that the same file can be chosen again
  });
  byId("stop")?.addEventListener("click", stop);
  for (const example of conversation.querySelectorAll(".examples button")) {
    example.addEventListener("click", () => {
      input.value = example.textContent;
      input.focus();
    });
  }
}

if (composer) setUp();
