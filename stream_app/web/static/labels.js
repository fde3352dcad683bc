// How places, intents and chances look, wherever they show.
import { el, meter } from "./dom.js";
import { capitalised, percent } from "./format.js";

const PALETTE = ["#3ddbc0", "#6ea8fe", "#ffc266", "#f78fb3", "#b197fc", "#8ce99a", "#ff9f7a", "#66d9e8",
  "#e9e36b", "#e599f7", "#91a7ff", "#ff8787", "#c0eb75", "#d8b58f", "#adb5bd"];

export const intentColour = (intents, name) => PALETTE[intents.findIndex((each) => each.name === name)] ?? "#7f8ea3";

export const intentChip = (intents, name) =>
  name ? el("span.chip", { style: { "--colour": intentColour(intents, name) } }, name) : el("span.muted", "–");

export const chance = (probability, colour) => el("span.chance", meter(probability, colour), percent(probability));

export const shortIds = (text) => text.replace(/(?<![\w-])([\da-f-]{8})[\da-f-]{8,}(?![\w-])/gi, "$1…");

// An intent is a guess, so it names only a place whose id says nothing. Home or Work would pass for the place with that role.
const isOpaque = (id) => id.startsWith("cell-") || shortIds(id) !== id || /^\d+$/.test(id);
const kindOf = ({ place_id, category, intent }) => category || (isOpaque(place_id) && !/^(Home|Work)\b/.test(intent) ? intent : null);

export const placeName = (place) => place.name || capitalised(place.role) || kindOf(place) || shortIds(place.place_id);

/** The words first. A kind alone may stand for several places, so the id follows it. */
export function placeLabel(place) {
  const more = place.name ? place.role ?? place.category : place.role ? place.category : kindOf(place) && shortIds(place.place_id);
  const isNews = more && more.toLowerCase() !== placeName(place).toLowerCase();
  return el("span.place", { title: place.place_id }, el("b", placeName(place)), isNews ? [" ", el("small", more)] : null);
}

/** A function that completes a place with what the user's own list says of it. */
export function describer(places) {
  const known = new Map(places.map((place) => [place.place_id, place]));
  return (place) => ({ ...known.get(place.place_id), ...Object.fromEntries(Object.entries(place).filter(([, value]) => value != null)) });
}
