import { get, request } from "./api.js";
import { AMBER, BLUE, bars, chart, legend, purgeCharts } from "./charts.js";
import { dayAhead } from "./day.js";
import { card, el, empty, fill, heading } from "./dom.js";
import { count, counted, day } from "./format.js";
import { habitKey, habitRow } from "./habit.js";
import { describer } from "./labels.js";
import { isAway, isLocated, metres, placeMap } from "./map.js";
import { anyTime, presentState, whereNext } from "./outlook.js";
import { ownPlaces } from "./own-places.js";
import { timeline } from "./timeline.js";

const SHOWN_HABITS = 15, TELLING_HOURS = 6;

export function userPage(user) {
  const summary = el("p"), state = el("div.words"), next = el("div.prose");
  const habits = el("div.contents"), noHabits = el("div.contents"), missing = el("div.contents"), key = habitKey();
  const map = placeMap(), past = timeline(user), ahead = dayAhead(user), asking = anyTime(user), places = ownPlaces(user), rows = new Map();
  const lifestyle = chart(150, "Daily lifestyle score");
  const regularity = card(12, "Lifestyle regularity", `1 is a day spent where this user usually is at each hour; a faint day has fixes in under ${TELLING_HOURS} hours`, lifestyle);
  const action = (selector, label, act) =>
    el(selector, { onclick: () => act().catch((error) => alert(`${label} failed: ${error.message}`)) }, label);
  const actions = el("div.actions", { hidden: true },
    action("button", "Export JSON", () => download(user, "json")),
    action("button", "Export CSV", () => download(user, "csv")),
    action("button.danger", "Erase user", () => erase(user)));
  const body = el("div.contents", { hidden: true },
    el("div.stack.span-6", el("section.card.now", state), card(12, "Where next", "times are on the user's clock", next)),
    card(6, "Map", legend({ "last seen": "#fff", "predicted next": AMBER }), map.element),
    ahead.element, asking.element, past.element, places.element, key, habits, noHabits, regularity);

  async function update(overview) {
    const profile = await get("v1/users/-", { user }).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    body.hidden = actions.hidden = !profile;
    fill(missing, !profile && el("div.card.span-12", empty("No such user", "Nothing is stored under this id.")));
    const since = profile?.first_visit ? ` since ${day(profile.first_visit)}` : "";
    fill(summary, profile && `${counted(profile.visits, "visit")} to ${counted(profile.places.length, "place")}${since}`);
    if (!profile) return;
    const { prediction } = profile, describe = describer(profile.places);
    const nowS = overview.users_now_s, isOver = Date.parse(prediction?.expires) < 1000 * nowS;
    const revision = JSON.stringify([prediction?.id, prediction?.presence?.state, overview.model, profile.places]);
    const here = prediction?.presence ?? prediction?.visit, hasStays = profile.recent_visits[0]?.source === "gps";
    const view = { describe, offsetMin: prediction?.utc_offset_min ?? 0, nowS, isOver, hasStays, revision };
    fill(state, presentState(prediction, view), roles(profile.places, here));
    fill(next, whereNext(prediction, view));
    map.draw(profile.places, here, prediction?.next.map(describe) ?? [], overview);
    asking.update(prediction, view);
    places.update(profile.places, overview.intents);
    regularity.hidden = !profile.lifestyle.length;
    drawLifestyle(lifestyle, profile.lifestyle);
    await Promise.all([
      ahead.update(prediction, view),
      past.update(profile, overview, view),
      showHabits(profile.habits.toSorted((a, b) => !a.period_hours - !b.period_hours).slice(0, SHOWN_HABITS), describe, overview.intents),
    ]);
  }

  async function showHabits(found, describe, intents) {
    const wanted = new Map(found.map((habit) => [JSON.stringify([habit.intent, habit.place_id]), habit]));
    fill(noHabits, !found.length && card(12, "Habits", null, empty("None yet", "A habit takes more than ten visits of one kind.")));
    key.hidden = !found.some((habit) => habit.intent);
    for (const [name, row] of rows) {
      if (wanted.has(name)) continue;
      purgeCharts(row.element);
      row.element.remove();
      rows.delete(name);
    }
    for (const name of wanted.keys()) {
      if (!rows.has(name)) habits.append(rows.set(name, habitRow(user)).get(name).element);
    }
    await Promise.all([...wanted].map(([name, habit]) => rows.get(name).update(habit, describe, intents)));
  }

  return { element: el("div.grid", heading(user, summary, actions), missing, body), update, close: map.close };
}

const roles = (places, here) => el("dl.roles", ["Home", "Work"].map((role) => {
  const place = places.find((each) => each.role === role.toLowerCase());
  const where = place && [place.name ?? place.category, isLocated(place) ? `${place.lat.toFixed(4)}, ${place.lon.toFixed(4)}` : place.place_id,
    isAway(here, place) && `${count(metres(here, place) / 1000)} km from where they were last seen`];
  return [el("dt", role), el("dd", where ? where.filter((each) => each && each !== role).join(" · ") : "not known")];
}));

function drawLifestyle(target, days) {
  const colours = days.map((each) => `${BLUE}${each.hours < TELLING_HOURS ? "40" : "c0"}`);
  const hover = { customdata: days.map((each) => each.hours), hovertemplate: "%{y:.2f} over %{customdata} h<extra></extra>" };
  const trace = bars(days.map((each) => each.date), days.map((each) => each.score), colours, hover);
  target.draw(days.length ? [trace] : [], { x: { type: "date", tickformat: "%-d %b %Y", nticks: 4, tickangle: 0 }, y: { range: [0, 1.05], dtick: 0.5 }, bargap: 0.45 });
}

async function download(user, format) {
  const href = URL.createObjectURL(await (await request("v1/users/-/export", { user, format })).blob());
  el("a", { href, download: `wayfold-${user}.${format}` }).click();
  URL.revokeObjectURL(href);
}

async function erase(user) {
  if (!confirm(`Erase all that is stored of ${user}, and their phones' tokens? This cannot be undone.`)) return;
  const { erased } = await get("v1/users/-", { user }, { method: "DELETE" });
  if (!erased) alert("The erasure is queued, and takes effect once a worker gets to it.");
  location.hash = "#/users";
}
