// A user's past days, a week at a time, on their own clock.
import { get } from "./api.js";
import { button, card, el, empty, fill, table } from "./dom.js";
import { DAY_MS, addDays, between, day, hour, local, near, offsetOf } from "./format.js";
import { intentChip, intentColour, placeLabel, placeName } from "./labels.js";
import { erasePeriod } from "./revise.js";

const SHOWN_DAYS = 7;
const date = (iso) => iso.slice(0, 10);

export function timeline(user) {
  const strips = el("div.days"), details = el("div.prose"), pager = el("span.actions"), dialog = el("dialog.card", { ariaLabel: "Erase a period" });
  const picker = el("input", { type: "date", ariaLabel: "Day to show", onchange: () => picker.checkValidity() && picker.value && choose(picker.value) });
  let visits = [], loaded, chosen, last, lastFix, describe, intents; // `last` is the newest day shown; with none, it follows the visits

  const until = (visit) => visit.departure ?? ((visit === visits.at(-1) && visit.source === "gps" && lastFix) || visit.time);

  function choose(next, isPaging = false) {
    const shownLast = last ?? date(until(visits.at(-1)));
    last = isPaging || next > shownLast || next <= addDays(shownLast, -SHOWN_DAYS) ? next : shownLast;
    chosen = next;
    draw();
  }

  function draw() {
    if (!visits.length) return [fill(strips, empty("No visits yet", "Fixes become a visit once the user stays somewhere.")), fill(details), fill(pager)];
    const [oldest, newest] = [visits[0].time, until(visits.at(-1))].map(date), end = last ?? newest, shown = chosen ?? end;
    const days = Array.from({ length: SHOWN_DAYS }, (_, back) => addDays(end, -back));
    const on = (each) => visits.filter((visit) => date(visit.time) <= each && date(until(visit)) >= each).map((visit) => ({ ...describe(visit), until: until(visit) }));
    // Paging jumps over weeks with no visit.
    const before = visits.findLast((visit) => date(visit.time) < days.at(-1)), after = visits.find((visit) => date(visit.time) > end);
    const later = after && [addDays(after.time, SHOWN_DAYS - 1), newest].sort()[0];
    Object.assign(picker, { min: oldest, max: newest }, document.activeElement !== picker && { value: shown });
    fill(pager, button("Earlier", () => choose(date(before.time), true), Boolean(before)), button("Later", () => choose(later, true), Boolean(after)),
      el("button.danger", { onclick: () => erasePeriod(dialog, user, shown) }, "Erase a period"));
    fill(strips, el("div.day", el("span"), el("span.hours", [0, 6, 12, 18].map((each) => el("small", `${each}:00`)))),
      days.map((each) => el("button.day", { ariaPressed: `${each === shown}`, onclick: () => choose(each) },
        el("span", day(each)), el("span.strip", { ariaHidden: "true" }, on(each).map((visit) => block(visit, each, intents))))));
    fill(details, on(shown).length ? visitTable(on(shown), shown, intents) : empty(`No visits on ${day(shown)}`));
  }

  async function update(profile, overview, view) {
    [describe, intents] = [view.describe, overview.intents];
    const content = JSON.stringify([view.revision, profile.recent_visits]);
    if (content !== loaded) ({ visits } = await get("v1/users/-/export", { user }));
    loaded = content;
    lastFix = profile.prediction?.presence && local(profile.prediction.presence.last_fix, offsetOf(visits.at(-1).time));
    draw();
  }
  return { element: card(12, "Past days", el("span.actions", picker, pager), dialog, el("div.halves", strips, details)), update };
}

function block(visit, onDay, intents) {
  const share = (iso) => Math.min(1, Math.max(0, (Date.parse(`${iso.slice(0, 19)}Z`) - Date.parse(onDay)) / DAY_MS));
  const [from, to] = [visit.time, visit.until].map(share);
  const colour = intents.length ? intentColour(intents, visit.intent) : { home: "#3ddbc0", work: "#6ea8fe" }[visit.role] ?? "#7f8ea3";
  return el("i", { title: `${placeName(visit)}, ${hour(visit.time)}`, style: { left: `${100 * from}%`, width: `${100 * (to - from)}%`, background: colour } });
}

const visitTable = (visits, onDay, intents) =>
  table(["Arrived", "Place", "For", "Stayed"], visits.map((visit) => [
    near(visit.time, onDay),
    placeLabel({ ...visit, intent: null }),
    intentChip(intents, visit.intent),
    el("span.muted", visit.departure ? between(visit.time, visit.departure) : visit.source === "gps" ? "no departure yet" : "–"),
  ]), { stacks: false });
