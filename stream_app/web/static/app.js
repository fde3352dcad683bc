// Routing, polling, and the states that any page can be in.
import { get, setToken } from "./api.js";
import { purgeCharts } from "./charts.js";
import { el, userHash } from "./dom.js";
import { intentsPage } from "./intents.js";
import { overviewPage } from "./overview.js";
import { userPage } from "./user.js";
import { usersPage } from "./users.js";

const POLL_MS = 2000;
const $ = (selector) => document.querySelector(selector);
let page = null; // {element, update(overview), close?}

function show(next) {
  page?.close?.();
  purgeCharts($("main"));
  page = next;
  $("main").replaceChildren(page.element);
}

function route() {
  const [, name, id] = location.hash.split("/");
  const section = ["intents", "users"].includes(name) ? name : "overview";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.dataset.page === section ? "page" : null;
  const pages = { overview: overviewPage, intents: intentsPage, users: usersPage };
  // Unlike decodeURIComponent, this takes a mistyped address too.
  show(section === "users" && id ? userPage(new URLSearchParams(`id=${id}`).get("id")) : pages[section]());
  poll(page);
}

async function poll(polled) {
  if (polled !== page) return;
  try {
    if (!document.hidden) {
      const overview = await get("v1/overview");
      if (polled !== page) return;
      $("#simulated").hidden = !overview.simulated;
      await polled.update(overview);
      report(...(overview.trouble ? ["warn", "Not ready", overview.trouble] : ["live", "Live"]));
    }
  } catch (error) {
    if (polled !== page) return;
    if (error.status === 401 || error.status === 403) return askForToken(error);
    if (error.status) report("warn", "Not ready", error.message);
    else if (error instanceof DOMException || /fetch|load failed/i.test(error.message)) {
      report("down", "Offline", "wayfold does not answer. What you see may be out of date; trying again");
    } else reportError(error);
  }
  setTimeout(poll, POLL_MS, polled);
}

function report(state, label, message) {
  Object.assign($("#status"), { className: `status ${state}`, textContent: label });
  Object.assign($("#banner"), { className: state, hidden: !message, textContent: message ? `${message}.` : "" });
  document.body.classList.toggle("stale", state === "down");
}

function askForToken(error) {
  const input = el("input", { type: "password", required: true, ariaLabel: "Token", pattern: "\\s*[!-~]+\\s*" });
  const onsubmit = (event) => {
    event.preventDefault();
    setToken(input.value.trim());
    route();
  };
  const hint = error.message.startsWith("send") ? "Enter the token that it was started with." : `Refused: ${error.message}.`;
  const form = el("form.card.gate", { onsubmit }, el("h1", "This server is locked"), el("p", hint), input, el("button", "Unlock"));
  show({ element: form });
  report("warn", "Locked");
  input.focus();
}

$("#search").onsubmit = (event) => {
  event.preventDefault();
  const input = $("#search input");
  if (input.value) location.hash = userHash(input.value);
  input.value = "";
};
addEventListener("hashchange", route);
route();
