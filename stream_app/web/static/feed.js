// The newest outputs. They hold still while paused, and while the focus is on one of them.
import { get } from "./api.js";
import { AMBER, BLUE, GREY, TEAL } from "./charts.js";
import { card, el, empty, fill, table, userLink } from "./dom.js";
import { capitalised, clock, counted, day, hour, local, near, percent } from "./format.js";
import { chance, placeLabel, placeName, shortIds } from "./labels.js";

const SHOWN_PREDICTIONS = 10, SHOWN_NEWS = 6;
const COLOURS = { habit_formed: TEAL, arrived: TEAL, habit_changed: BLUE, departed: BLUE, heading_to: BLUE, habit_lapsed: GREY, corrected: GREY };

export function liveFeed() {
  const predictions = el("div"), presence = el("div.news"), scores = el("small.foot"), alerts = el("div.news"), lists = [predictions, presence, alerts];
  let isPaused = false;
  const pause = el("button.small", { onclick: () => fill(pause, (isPaused = !isPaused) ? "Resume" : "Pause") }, "Pause");
  const element = el("div.contents",
    card(8, "Latest predictions", ["times in UTC ", pause], predictions),
    card(4, "Presence", "times in UTC", presence, scores),
    card(8, "Habits and alerts", "dated in UTC; habits are on the user's clock", alerts));

  async function update({ presence_accuracy }) {
    fill(scores, presenceScores(presence_accuracy));
    const latest = await get("v1/latest");
    if (isPaused || lists.some((list) => list.contains(document.activeElement))) return;
    fill(predictions, predictionTable(latest.predictions));
    fill(presence, latest.presence.length ? latest.presence.slice(0, SHOWN_NEWS).map((each) => item(each, presenceWords(each)))
      : empty("Nothing lately", "Arrivals, departures and habits that are due show here."));
    fill(alerts, latest.alerts.length ? latest.alerts.slice(0, SHOWN_NEWS).map((each) => item(each, shortIds(each.message)))
      : empty("Nothing lately", "Habits that form, change or lapse show here, and unusual days."));
  }
  return { element, update };
}

function predictionTable(predictions) {
  if (!predictions.length) return empty("Nothing lately", "Each visit gives one, unless it was sent only to be learned.");
  return table(["User", "Arrived", "At", "Next", "When", "Chance"], predictions.slice(0, SHOWN_PREDICTIONS).map(({ next: [best], ...made }) => [
    userLink(made.user_id),
    el("span.muted", el("span.whole-words", `${day(made.time)},`), ` ${near(made.time, made.time)}`),
    placeLabel(made.visit),
    best ? placeLabel(best) : el("span.muted", "unknown"),
    el("span.muted.whole-words", near(best?.expected_time ?? made.expected_time, made.time)),
    best ? chance(best.probability) : "–",
  ]));
}

const presenceScores = ({ departures_scored: left, departures_within_interval, departures_within_15_min, trips_scored: trips, destination_hits }) => [
  left > 0 && `Of ${counted(left, "departure")}, ${percent(departures_within_15_min / left)} came within 15 minutes of the time given, and ${percent(departures_within_interval / left)} in its range. `,
  trips > 0 && `Of ${counted(trips, "trip")}, ${percent(destination_hits / trips)} ended where expected halfway.`,
];

const item = ({ kind, user_id, time }, words) =>
  el("div.item", { style: { "--colour": COLOURS[kind] ?? AMBER } },
    el("div", el("span.kind", capitalised(kind.replace("_", " "))), userLink(user_id), el("small", clock(time))), el("p", words));

function presenceWords({ kind, time, visit, next: [best], habit, utc_offset_min, ...more }) {
  const at = (iso) => near(iso, time), place = visit && placeName(visit);
  const onward = best && `${placeName(best)} around ${at(best.expected_time)}, ${percent(best.probability)}`;
  const usual = habit && `${placeName(habit)}, usually ${[habit.opens, habit.closes].map((iso) => hour(local(iso, utc_offset_min))).join("–")} on their clock`;
  return {
    arrived: () => `${place} since ${at(visit.arrival)}`,
    leaving_soon: () => `${place}, around ${at(more.expected_departure)}`,
    departed: () => `${place} at ${at(visit.departure)}${onward ? `; next ${onward}` : ""}`,
    heading_to: () => onward ?? "somewhere new",
    habit_due: () => usual,
    habit_missed: () => usual,
    silent: () => `no fix since ${at(more.last_fix)}`,
    corrected: () => `the visit to ${place} at ${at(visit.arrival)} was ${more.correction}`,
  }[kind]?.();
}
