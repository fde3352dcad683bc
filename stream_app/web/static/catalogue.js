// The operator's list of places.
import { get, latestOnly, upload } from "./api.js";
import { button, card, el, empty, field, fill, problem, table, userLink } from "./dom.js";
import { counted } from "./format.js";
import { placeLabel } from "./labels.js";

const PAGE_PLACES = 10;

export function catalogue(onChange) {
  const list = el("div"), pager = el("span.actions"), outcome = el("div.prose", { role: "status" });
  const input = el("input", { type: "file", onchange: () => input.files.length && add(input.files[0]) });
  let offset = 0, shown = [];

  const load = latestOnly(() => get("v1/places", { offset, limit: PAGE_PLACES }), ({ total, places, next }) => {
    if (offset && !places.length) return go(Math.max(0, offset - PAGE_PLACES));
    fill(pager, places.length > 0 && [`${offset + 1}–${offset + places.length} of ${counted(total, "place")}`,
      button("Previous", () => go(offset - PAGE_PLACES), offset > 0), button("Next", () => go(next), next != null)]);
    fill(list, places.length ? table(["Place", "Where", "Applies to", ""], places.map(row), { keys: places.map((each) => `${each.user_id} ${each.place_id}`) })
      : empty("No catalogue", "Load your own places, and stays there take their names and categories."));
    if (JSON.stringify(shown) !== JSON.stringify(places)) onChange((shown = places));
  });

  const go = (next) => load((offset = next)).catch((error) => fill(outcome, problem(error)));

  const row = (place) => [
    [placeLabel(place), place.private && el("span.badge", "private")],
    el("span.muted", `${place.is_area ? "an area within" : "within"} ${Math.round(place.radius_m)} m of ${place.lat.toFixed(4)}, ${place.lon.toFixed(4)}`),
    place.user_id ? userLink(place.user_id) : "everyone",
    button("Remove", () => remove(place)),
  ];

  async function change(changing) {
    fill(outcome, el("p", "Working…"));
    await changing.then(({ loaded, removed, left_out, applied }) => fill(outcome,
      el("p", removed ? `Removed ${counted(removed, "place")}.` : `Loaded ${counted(loaded, "place")}.`, !applied && " Stored users follow once a worker gets to them."),
      left_out.length > 0 && el("ul", left_out.map((line) => el("li", `Left out ${line}`)))), (error) => fill(outcome, problem(error)));
    go(offset);
  }

  const add = (file) => change(upload("v1/places", {}, file, () => {})).then(() => (input.value = ""));

  function remove({ place_id, user_id, private: isPrivate }) {
    if (confirm(`Remove ${place_id} from the catalogue?${isPrivate ? " Visits there will be stored again." : ""}`)) {
      input.focus(); // its row is about to go
      change(get(`v1/places/${encodeURIComponent(place_id)}`, { user: user_id }, { method: "DELETE" }));
    }
  }

  const element = card(12, "Catalogue", pager, el("div.prose", list, field("Add places from a CSV or GeoJSON file", input), outcome));
  return { element, update: load, shown: () => shown.filter((place) => !place.private) };
}
