// A user's likely visits of one day, in order.
import { get, latestOnly } from "./api.js";
import { AMBER } from "./charts.js";
import { button, card, el, empty, fill, problem, table } from "./dom.js";
import { addDays, day, local, near } from "./format.js";
import { chance, placeLabel } from "./labels.js";

const RELOAD_S = 300;

export function dayAhead(user) {
  const list = el("div.prose"), pager = el("span.actions");
  let today, ahead = 0, view, loaded;

  const load = latestOnly(async () => {
    const date = addDays(today, ahead);
    return [date, await get("v1/users/-/day", { user, date }).then((found) => visitTable(found, view), problem)];
  }, ([date, content]) => {
    const step = (days) => () => load((ahead += days));
    fill(pager, day(date), button("Day before", step(-1), ahead > 0), button("Day after", step(1)));
    fill(list, content);
  });

  /** Old data is read as of its own last visit. */
  async function update(prediction, next) {
    view = next;
    if (!prediction) return fill(list, empty("No prediction yet"));
    today = local(view.isOver ? prediction.expected_time : new Date(1000 * view.nowS).toISOString(), view.offsetMin);
    if (loaded !== (loaded = `${prediction.id} ${prediction.model} ${Math.floor(view.nowS / RELOAD_S)}`)) await load();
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
