// The three ways in: files, phones and programs.
import { hasToken, upload } from "./api.js";
import { card, el, field, fill, heading, problem, userLink } from "./dom.js";
import { capitalised, counted, day, sum } from "./format.js";

export function startPage() {
  const ways = waysIn();
  return { ...ways, element: el("div.grid", heading("Add data"), ways.element) };
}

export function waysIn() {
  const files = fileDrop(), url = (path) => new URL(path, location.href).href;
  const event = { user_id: "me", time: "2024-05-06T08:30:00+02:00", place_id: "office", lat: 52.52, lon: 13.405 };
  const token = hasToken() ? ' -H "Authorization: Bearer $WAYFOLD_TOKEN"' : "";
  const element = el("div.contents",
    card(4, "Files", "CSV, GPX, JSON, Parquet, or a zip of them", files.element),
    card(4, "A phone", "with OwnTracks or Overland", el("div.prose",
      el("p", "Make a token for its user. With wayfold serve, add its ", el("span.whole-words", "--data-dir.")), el("pre", "wayfold token USER"),
      el("p", "OwnTracks, in HTTP mode, takes the token as its password, and this URL:"), el("pre", url("v1/owntracks")),
      el("p", "Overland takes it as its access token, and this URL:"), el("pre", url("v1/overland")),
      location.protocol === "http:" && el("p", "A phone needs the https address of a proxy in front of this one."))),
    card(4, "A program", "posts a JSON list of events", el("div.prose",
      el("pre", `curl ${url("v1/events")}${token} -d '${JSON.stringify([event])}'`),
      el("p", "An event with no place_id is a GPS fix. ", el("a", { href: "openapi.json" }, "openapi.json"), " has every route."))));
  return { element, update: files.update, close: files.close, isInUse: files.isInUse };
}

function fileDrop() {
  const input = el("input", { type: "file", multiple: true, onchange: () => send([...input.files]) });
  const user = el("input", { placeholder: "the file's name" }), backfill = el("input", { type: "checkbox" });
  const stage = el("p", { role: "status" }), bar = el("progress", { hidden: true, ariaLabel: "Progress" }), outcome = el("div.prose");
  const zone = el("label.drop", el("strong", "Drop files on this page"), input);
  let step = null; // uploading, reading or learning

  /** A null `share` shows work of unknown length, and none hides the bar. */
  function say(text, share) {
    fill(stage, text);
    bar.hidden = share === undefined;
    if (share == null) bar.removeAttribute("value");
    else bar.value = share;
  }

  async function send(files) {
    if (step === "uploading" || step === "reading" || !files.length) return;
    const body = new FormData(), query = { backfill: backfill.checked, as_user: user.value.trim() || null };
    for (const file of files) body.append("file", file);
    step = "uploading";
    fill(outcome);
    try {
      const report = await upload("v1/files", query, body, (share) => {
        step = share < 1 ? "uploading" : "reading";
        say(`${capitalised(step)}…`, share < 1 ? share : null);
      });
      step = report.outcome ? null : "learning";
      say(step ? "Learning…" : "Done.", step ? null : undefined);
      fill(outcome, reportLines(report));
    } catch (error) {
      step = null;
      say("");
      fill(outcome, problem(error));
    }
    input.value = "";
  }

  function update({ partitions }) {
    const lag = sum(partitions.map((each) => each.lag));
    if (step && step !== "uploading" && lag) say(`Learning: ${counted(lag, "event")} to go.`, null);
    else if (step === "learning" && partitions.every((each) => each.lag === 0)) {
      step = null;
      say("Done.");
    }
  }

  const listening = new AbortController();
  for (const kind of ["dragover", "dragleave", "drop"]) {
    addEventListener(kind, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", kind === "dragover");
      if (kind === "drop") send([...event.dataTransfer.files]);
    }, { signal: listening.signal });
  }
  const element = el("div.prose", zone, field("User, where a file names none", user),
    el("label", backfill, " Only learn: publish nothing to subscribers"), stage, bar, outcome);
  return { element, update, close: () => listening.abort(), isInUse: () => step != null || outcome.hasChildNodes() };
}

const reportLines = ({ events, users, some_users, first_time, last_time, notes, outcome }) => [
  el("p", el("b", `Read ${counted(events, "event")} of ${counted(users, "user")}`), `, from ${day(first_time)} to ${day(last_time)}.`),
  outcome && el("p", outcome.join(" ")),
  el("p", "Open ", some_users.map((id, index) => [index ? ", " : "", userLink(id)]), users > some_users.length ? [" or ", el("a", { href: "#/users" }, "all users")] : null, "."),
  notes.length > 0 && el("ul", notes.map((line) => el("li", line))),
];
