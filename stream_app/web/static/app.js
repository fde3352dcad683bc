// Routing, polling, and the states that any page can be in.
import { get, hasToken, setToken } from "./api.js";
import { purgeCharts } from "./charts.js";
import { crowdsPage } from "./crowds.js";
import { el, field, fill, problem } from "./dom.js";
import { capitalised, utc } from "./format.js";
import { intentsPage } from "./intents.js";
import { overviewPage } from "./overview.js";
import { startPage } from "./start.js";
import { userPage } from "./user.js";
import { openMatch, usersPage } from "./users.js";

const STATUS_MS = 1000, PAGE_MS = 1900, PATIENCE_MS = 3000;
const PAGES = { "": overviewPage, crowds: crowdsPage, intents: intentsPage, users: () => usersPage(search), start: startPage };
const $ = (selector) => document.querySelector(selector);
const search = $("#search input");
let page = null; // {element, update?(overview), close?}, and the state of its polling
let figuresS = null;

function show(next) {
  page?.close?.();
  purgeCharts($("main"));
  page = Object.assign(next, { updatedMs: -Infinity });
  $("main").replaceChildren(page.element);
}

function route(event) {
  const [, name, ...id] = location.hash.split("/");
  const section = Object.hasOwn(PAGES, name) ? name : "", user = section === "users" && decoded(id.join("/"));
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  if (user || section !== "users") search.value = "";
  show(user ? userPage(user) : PAGES[section]());
  if (event && !search.value) $("h1")?.focus();
  poll(page);
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // typed by hand, as in 100%
  }
}

/** The status never waits for the page, whose reads may be slow. */
async function poll(polled) {
  if (polled !== page) return;
  try {
    if (!document.hidden) {
      const overview = await get("v1/overview", {}, { timeoutMs: PATIENCE_MS });
      if (polled !== page) return;
      figuresS = overview.time_s;
      $("#simulated").hidden = !overview.simulated;
      update(polled, overview);
      const trouble = overview.trouble ?? polled.failure?.message;
      report(...(trouble ? ["warn", "Not ready", trouble] : ["live", "Live"]));
    }
  } catch (error) {
    if (polled !== page) return;
    if (error.status === 401 || error.status === 403) return lock(error);
    report(...(error.status ? ["warn", "Not ready"] : ["down", "Offline"]), error.message);
  }
  setTimeout(poll, STATUS_MS, polled);
}

async function update(polled, overview) {
  if (polled.isUpdating || performance.now() - polled.updatedMs < PAGE_MS) return;
  Object.assign(polled, { isUpdating: true, updatedMs: performance.now() });
  try {
    await polled.update(overview);
    polled.failure = null;
  } catch (error) {
    polled.failure = error;
    if (error.status == null) reportError(error);
  }
  polled.isUpdating = false;
}

function report(state, label, message) {
  const age = figuresS ? ` The figures were read at ${utc(figuresS).slice(11)} UTC, and may be old.` : "";
  $("#status").className = `status ${state}`;
  fill($("#status"), label);
  Object.assign($("#banner"), { className: state, hidden: !message });
  fill($("#cause"), message && `${/^wayfold/.test(message) ? message : capitalised(message)}.`);
  fill($("#age"), age);
  document.body.classList.toggle("stale", Boolean(message));
}

function lock(error) {
  const input = el("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", ariaInvalid: `${hasToken()}` });
  const onsubmit = (event) => {
    event.preventDefault();
    setToken(input.value.trim());
    route();
  };
  const body = error.message.includes("set WAYFOLD_TOKEN")
    ? [el("p", `${capitalised(error.message)}.`)] // no token could open it
    : [el("p", "Enter the token that it was started with, WAYFOLD_TOKEN."), field("Token", input), hasToken() && problem(error), el("button", "Unlock")];
  show({ element: el("form.card.gate", { onsubmit }, el("h1", "This server is locked"), body) });
  report("warn", "Locked");
  input.focus();
}

search.oninput = () => (page.onSearch ? page.onSearch() : (location.hash = "#/users"));
$("#search").onsubmit = (event) => {
  event.preventDefault();
  openMatch(search.value).catch(() => {}); // the status says why
};
addEventListener("hashchange", route);
route();
