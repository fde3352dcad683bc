// A user's own places, the busiest first.
import { button, card, el, empty, fill, table } from "./dom.js";
import { count } from "./format.js";
import { intentChip, placeLabel } from "./labels.js";

const PAGE_PLACES = 6;

export function ownPlaces(user) {
  const list = el("div"), pager = el("span.actions");
  let first = 0, places, intents;

  function draw(step = 0) {
    first = Math.max(0, Math.min(first + step, PAGE_PLACES * Math.floor((places.length - 1) / PAGE_PLACES)));
    const shown = places.slice(first, first + PAGE_PLACES);
    fill(pager, button("Previous", () => draw(-PAGE_PLACES), first > 0), button("Next", () => draw(PAGE_PLACES), first + PAGE_PLACES < places.length));
    fill(list, shown.length ? table(["Place", "For", "Visits"], shown.map((place) => [
      placeLabel({ ...place, intent: null }), intentChip(intents, place.intent), count(place.visits),
    ]), { keys: shown.map((place) => place.place_id), stacks: false }) : empty("No places yet"));
  }

  function update(...all) {
    [places, intents] = all;
    draw();
  }
  return { element: card(6, "Places", pager, list), update };
}
