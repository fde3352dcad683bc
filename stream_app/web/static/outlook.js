// Where a user is, where they go next, and where they are at any time. Times are on the user's clock.
import { get, latestOnly } from "./api.js";
import { AMBER } from "./charts.js";
import { card, el, empty, field, fill, problem } from "./dom.js";
import { ago, capitalised, clock, local, near, percent, range, sum, utc } from "./format.js";
import { chance, placeLabel, placeName } from "./labels.js";

/** `view` is `{describe, offsetMin, nowS, isOver, hasStays, revision}`. `isOver` says that the prediction has expired, and
 * `revision` changes whenever an earlier answer about the user may no longer hold. */
export function presentState(prediction, { describe, offsetMin, nowS }) {
  if (!prediction) return el("p.lead", "No visit yet: fixes become one once the user stays somewhere.");
  const own = (iso) => local(iso, offsetMin), when = (iso) => `${clock(own(iso))} (${ago(iso, nowS)})`;
  const { presence, expected_departure: leaves, departure_between: leavesBetween } = prediction;
  const visited = describe(prediction.visit), place = placeName(visited);
  if (!presence) return [el("p.lead", `Last seen at ${place}`), el("p", when(prediction.time))];
  const now = local(`${utc(nowS)}Z`, offsetMin), since = own(presence.since), lastFix = `last fix ${when(presence.last_fix)}`;
  return {
    staying: () => [el("p.lead", `At ${place} since ${near(since, now)}`),
      leaves && el("p.strong", `Likely to leave around ${near(own(leaves), now)} (${range(leavesBetween.map(own), own(leaves), now)})`), el("p", capitalised(lastFix))],
    moving: () => [el("p.lead", `On the move since ${near(since, now)}`), el("p", "Left ", placeLabel(visited), ` · ${lastFix}`)],
    silent: () => [el("p.lead", "The phone is silent"), el("p", "Last visit: ", placeLabel(visited), ` · ${lastFix}`)],
  }[presence.state]();
}

export function whereNext(prediction, view) {
  if (!prediction?.next.length) return empty("No prediction yet", "It takes a visit or two.");
  const own = (iso) => local(iso, view.offsetMin), anchor = own(view.isOver ? prediction.presence?.last_fix ?? prediction.time : `${utc(view.nowS)}Z`);
  const expected = own(prediction.expected_time);
  return [
    el("p", view.isOver ? "As it looked then: the next arrival was expected around " : "The next arrival is expected around ",
      el("b", near(expected, anchor)), `, and four times in five from ${range(prediction.expected_between.map(own), expected, anchor)}.`),
    prediction.because && el("p", el("b", `Why ${placeName(view.describe(prediction.next[0]))}: `), prediction.because),
    ranking(prediction.next, view, (place) => place.expected_time && near(own(place.expected_time), anchor)),
  ];
}

const ranking = (places, { describe }, timeOf = () => null) =>
  el("div.next", places.map((place, rank) =>
    el("div", el("span.rank", `${rank + 1}`), placeLabel(describe(place)), el("span.muted", timeOf(place)), chance(place.probability, AMBER))),
  el("small", `Anywhere else: ${percent(Math.max(0, 1 - sum(places.map((place) => place.probability))))}`));

export function anyTime(user) {
  const input = el("input", { type: "datetime-local", required: true }), answer = el("div.prose", { ariaLive: "polite" });
  let view, asked, isTyped = false;
  // Check-ins tell nothing of the hours between them, so the chances are those of a visit that is made then.
  const lines = (at, { next }) =>
    [el("p", view.hasStays ? `On ${clock(at)}, most likely at:` : `If they check in on ${clock(at)}, most likely at:`), ranking(next, view)];
  const ask = latestOnly((at) => get("v1/users/-/prediction", { user, at }).then((found) => lines(at, found), problem), (content) => fill(answer, content));
  input.oninput = () => (isTyped = true);
  const onsubmit = (event) => {
    event.preventDefault();
    ask((asked = input.value));
  };

  /** Until a time is typed, it follows the next arrival. */
  function update(prediction, next) {
    const isCurrent = view?.revision === next.revision;
    view = next;
    if (isCurrent) return;
    if (!prediction) return fill(answer);
    if (!isTyped && document.activeElement !== input) asked = input.value = local(prediction.expected_time, view.offsetMin).slice(0, 16);
    if (asked) ask(asked);
  }
  const form = el("form.actions", { onsubmit }, field("Time, on their clock", input), el("button", "Ask"));
  return { element: card(6, "Where will they be?", null, el("div.prose", form, answer)), update };
}
