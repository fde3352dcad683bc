import { get, request } from "./api.js";
import { AMBER, BLUE, bars, chart, legend, purgeCharts } from "./charts.js";
import { card, el, empty, fill, intentChip, meter, table } from "./dom.js";
import { between, clock, count, percent } from "./format.js";
import { habitRow } from "./habit.js";
import { placeMap } from "./map.js";

const SHOWN_VISITS = 5, SHOWN_HABITS = 15;

export function userPage(user) {
  const summary = el("p"), next = el("div.next"), when = el("span"), visits = el("div.scroll");
  const habits = el("div.contents"), noHabits = el("div.contents"), missing = el("div.contents");
  const map = placeMap(), lifestyle = chart(150, "Daily lifestyle score"), rows = new Map();
  const action = (selector, label, act) =>
    el(selector, { onclick: () => act().catch((error) => alert(`${label} failed: ${error.message}`)) }, label);
  const actions = el("div.actions", { hidden: true },
    action("button", "Export JSON", () => download(user, "json")),
    action("button", "Export CSV", () => download(user, "csv")),
    action("button.danger", "Erase", () => erase(user)));
  const body = el("div.contents", { hidden: true },
    card(7, "Places", legend({ "latest visit": "#fff", "predicted next": AMBER }), map.element),
    el("div.stack.span-5", card(12, "Where next", when, next), card(12, "Latest visits", "on the user's clock", visits)),
    habits, noHabits,
    card(12, "Lifestyle regularity", "1 is a day spent where this user usually is at each hour", lifestyle));

  async function update(overview) {
    const profile = await get("v1/users/-", { user }).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    body.hidden = actions.hidden = !profile;
    fill(missing, profile ? null : el("div.card.span-12", empty("No such user", "Nothing is stored under this id.")));
    const since = profile?.first_visit ? ` since ${profile.first_visit.slice(0, 10)}` : "";
    fill(summary, profile && `${count(profile.visits)} visits to ${count(profile.places.length)} places${since}`);
    if (!profile) return;
    const { prediction } = profile;
    map.draw(profile, overview);
    fill(when, prediction && `about ${between(prediction.time, prediction.expected_time)} after the latest visit`);
    fill(next, nextPlaces(profile, overview.intents));
    fill(visits, visitTable(profile.recent_visits, overview.intents));
    drawLifestyle(lifestyle, profile.lifestyle);
    await showHabits(profile.habits.slice(0, SHOWN_HABITS), overview.intents);
  }

  async function showHabits(found, intents) {
    const wanted = new Map(found.map((habit) => [JSON.stringify([habit.intent, habit.place_id]), habit]));
    fill(noHabits, found.length ? null : card(12, "Habits", null, empty("None yet", "A habit takes more than ten visits of one kind.")));
    for (const [key, row] of rows) {
      if (wanted.has(key)) continue;
      purgeCharts(row.element);
      row.element.remove();
      rows.delete(key);
    }
    for (const key of wanted.keys()) {
      if (!rows.has(key)) habits.append(rows.set(key, habitRow(user)).get(key).element);
    }
    await Promise.all([...wanted].map(([key, habit]) => rows.get(key).update(habit, intents)));
  }

  const heading = el("div.heading.span-12", el("div", el("h1", user), summary), actions);
  return { element: el("div.grid", heading, missing, body), update, close: map.close };
}

function nextPlaces({ prediction, places }, intents) {
  if (!prediction?.next.length) return empty("No prediction yet", "It takes a visit or two.");
  const known = new Map(places.map((place) => [place.place_id, place]));
  return prediction.next.map(({ place_id, probability }, rank) => el("div",
    el("span.rank", `${rank + 1}`),
    el("span.place", el("b.clip", { title: place_id }, place_id), el("small.clip", known.has(place_id) ? known.get(place_id).category : "new to this user")),
    intentChip(intents, known.get(place_id)?.intent),
    el("span.chance", meter(probability, AMBER), percent(probability))));
}

function visitTable(visits, intents) {
  if (!visits.length) return empty("No visits yet", "Fixes become a visit once the user stays somewhere.");
  return table(["Arrived", "Place", "Intent", "Stayed"], visits.slice(0, SHOWN_VISITS).map((visit) => [
    el("span.muted", clock(visit.time)),
    visit.place_id,
    intentChip(intents, visit.intent),
    el("span.muted", visit.departure ? between(visit.time, visit.departure) : "–"),
  ]));
}

function drawLifestyle(target, days) {
  const trace = bars(days.map((day) => day.date), days.map((day) => day.score), BLUE, { opacity: 0.75 });
  target.draw(days.length ? [trace] : [], { x: { type: "date", tickformat: "%a %-d %b" }, y: { range: [0, 1.05], dtick: 0.5 }, bargap: 0.45 },
    empty("No scores", "They need a few days of GPS fixes; check-ins do not give them."));
}

async function download(user, format) {
  const href = URL.createObjectURL(await (await request("v1/users/-/export", { user, format })).blob());
  el("a", { href, download: `wayfold-${user}.${format}` }).click();
  URL.revokeObjectURL(href);
}

async function erase(user) {
  if (!confirm(`Erase all that is stored of ${user}? This cannot be undone.`)) return;
  const { erased } = await (await request("v1/users/-", { user }, "DELETE")).json();
  if (!erased) alert("The erasure is queued, and takes effect once a worker gets to it.");
  location.hash = "#/users";
}
