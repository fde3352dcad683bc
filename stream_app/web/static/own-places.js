// A user's own places, the busiest first, and what can be done about each.
import { button, card, el, empty, fill, table } from "./dom.js";
import { count } from "./format.js";
import { intentChip, placeLabel, placeName } from "./labels.js";
import { editPlace } from "./revise.js";

const PAGE_PLACES = 6;

export function ownPlaces(user) {
  const list = el("div"), pager = el("span.actions"), dialog = el("dialog.card", { ariaLabel: "Edit a place" });
  let first = 0, places, intents;

  function draw(step = 0) {
    first = Math.max(0, Math.min(first + step, PAGE_PLACES * Math.floor((places.length - 1) / PAGE_PLACES)));
    const shown = places.slice(first, first + PAGE_PLACES);
    fill(pager, button("Previous", () => draw(-PAGE_PLACES), first > 0), button("Next", () => draw(PAGE_PLACES), first + PAGE_PLACES < places.length));
    fill(list, shown.length ? table(["Place", "For", "Visits", ""], shown.map(({ intent, ...place }) => [
      placeLabel(place), intentChip(intents, intent), count(place.visits),
      el("button", { ariaLabel: `Edit ${placeName(place)}`, onclick: () => editPlace(dialog, user, place) }, "Edit"),
    ]), { keys: shown.map((place) => place.place_id), stacks: false }) : empty("No places yet"));
  }

  function update(...all) {
    [places, intents] = all;
    draw();
  }
  return { element: card(12, "Places", pager, dialog, list), update };
}
