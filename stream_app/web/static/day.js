// A user's likely visits of one day, in order.
import { get, latestOnly } from "./api.js";
import { AMBER } from "./charts.js";
import { button, card, el, empty, fill, problem, table } from "./dom.js";
import { addDays, day, local, near, utc } from "./format.js";
import { chance, placeLabel } from "./labels.js";

const RELOAD_S = 300;

export function dayAhead(user) {
  const list = el("div.prose"), pager = el("span.actions");
  let today, opening, chosen, view, loaded;

  const load = latestOnly(async () => {
    const date = chosen >= today ? chosen : opening;
    return [date, await get("v1/users/-/day", { user, date }).then((found) => visitTable(found, view), problem)];
  }, ([date, content]) => {
    const step = (days) => () => load((chosen = addDays(date, days)));
    fill(pager, day(date), button("Day before", step(-1), date > today), button("Day after", step(1)));
    fill(list, content);
  });

  /** It opens on tomorrow once no arrival is expected today. Old data is read as of its last visit. */
  async function update(prediction, next) {
    view = next;
    if (!prediction) return fill(list, empty("No prediction yet"));
    const dateOf = (iso) => local(iso, view.offsetMin).slice(0, 10), expected = dateOf(prediction.expected_time);
    today = dateOf(view.isOver ? prediction.presence?.last_fix ?? prediction.time : `${utc(view.nowS)}Z`);
    opening = expected > today ? addDays(today, 1) : today;
    if (loaded !== (loaded = `${view.revision} ${Math.floor(view.nowS / RELOAD_S)}`)) await load();
  }
  return { element: card(6, "The day ahead", pager, list), update };
}

function visitTable({ date, utc_offset_min, visits }, { describe }) {
  const own = (iso) => near(local(iso, utc_offset_min), date);
  if (!visits.length) return empty("No visit is likely");
  return table(["Around", "Place", "Chance"], visits.map((visit) => [
    [el("b", own(visit.expected_time)), !visit.has_happened && [" ", el("small.whole-words", visit.expected_between.map(own).join("–"))]],
    placeLabel(describe(visit)),
    visit.has_happened ? el("span.muted", "arrived") : chance(visit.probability, AMBER),
  ]), { stacks: false });
}
