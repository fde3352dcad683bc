// A user's own places, the busiest first, and what can be done about each.
import { get } from "./api.js";
import { button, card, el, empty, field, fill, problem, table } from "./dom.js";
import { count, counted } from "./format.js";
import { intentChip, placeLabel, placeName } from "./labels.js";

const PAGE_PLACES = 6;
const ROLES = { keep: "As it is", home: "Home", work: "Work", none: "Neither", "": "Let wayfold decide" };

export function ownPlaces(user) {
  const list = el("div"), pager = el("span.actions"), dialog = el("dialog.card", { ariaLabel: "Edit a place" });
  let first = 0, places, intents;

  function draw(step = 0) {
    first = Math.max(0, Math.min(first + step, PAGE_PLACES * Math.floor((places.length - 1) / PAGE_PLACES)));
    const shown = places.slice(first, first + PAGE_PLACES);
    fill(pager, button("Previous", () => draw(-PAGE_PLACES), first > 0), button("Next", () => draw(PAGE_PLACES), first + PAGE_PLACES < places.length));
    fill(list, shown.length ? table(["Place", "For", "Visits", ""], shown.map(({ intent, ...place }) => [
      placeLabel(place), intentChip(intents, intent), count(place.visits),
      el("button", { ariaLabel: `Edit ${placeName(place)}`, onclick: () => edit(dialog, user, place) }, "Edit"),
    ]), { keys: shown.map((place) => place.place_id), stacks: false }) : empty("No places yet"));
  }

  function update(...all) {
    [places, intents] = all;
    draw();
  }
  return { element: card(12, "Places", pager, dialog, list), update };
}

function edit(dialog, user, place) {
  const name = el("input", { value: place.name ?? "", maxLength: 256 }), outcome = el("div");
  const role = el("select", Object.entries(ROLES).map(([value, words]) => el("option", { value }, words)));

  async function send(method, body) {
    fill(outcome, el("p", "Working…"));
    try {
      const { applied } = await get(`v1/users/-/places/${encodeURIComponent(place.place_id)}`, { user }, { method, body });
      if (applied) dialog.close();
      else fill(outcome, el("p", "The change is queued, and takes effect once a worker gets to it."));
    } catch (error) {
      fill(outcome, problem(error));
    }
  }

  const onsubmit = (event) => {
    event.preventDefault();
    send("PUT", { ...(name.value !== (place.name ?? "") && { name: name.value.trim() || null }), ...(role.value !== "keep" && { role: role.value || null }) });
  };
  const erasing = (label, after, ...change) => el("button.danger", {
    type: "button",
    onclick: () => confirm(`Erase the ${counted(place.visits, "visit")} to ${placeName(place)}${after}? This cannot be undone.`) && send(...change),
  }, label);
  dialog.replaceChildren(el("form.prose", { onsubmit }, el("h2", placeName(place)), el("small", place.place_id), field("Name", name), field("Role", role),
    el("div.actions", el("button", "Save"), button("Close", () => dialog.close())),
    el("div.actions", erasing("Make private", ", and store none from now on", "PUT", { private: true }), erasing("Erase its visits", "", "DELETE")), outcome));
  dialog.showModal();
}
