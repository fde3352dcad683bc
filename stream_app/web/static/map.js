// A map. With no tile URL it has no background, and nothing is fetched.
// Leaflet reads a string as markup, so it is only ever given elements.
import { AMBER } from "./charts.js";
import { button, el, empty } from "./dom.js";
import { counted, percent, sum } from "./format.js";
import { intentColour, placeLabel, placeName } from "./labels.js";

const SHOWN_PLACES = 500, TOWN_M = 25_000, FRAMED_SHARE = 0.8;
export const isLocated = (place) => place?.lat != null;
export const at = (place) => L.latLng(place.lat, place.lon);
export const metres = (from, to) => at(from).distanceTo(at(to));
export const isAway = (from, to) => isLocated(from) && isLocated(to) && metres(from, to) >= TOWN_M;

/** The places nearest to `centre` that hold most of the weight in its town, so that one trip does not set the scale. */
export function around(centre, places, weight) {
  const distance = (place) => metres(place, centre);
  const inTown = places.filter((place) => !isAway(place, centre)).sort((a, b) => distance(a) - distance(b));
  let wanted = FRAMED_SHARE * sum(inTown.map(weight));
  return [centre, ...inTown.filter((place) => (wanted -= weight(place)) + weight(place) > 0)];
}

export function baseMap(label) {
  const canvas = el("div.map", { role: "application", ariaLabel: label }), notice = el("div.notice");
  let map, layer, views;
  const frame = (view) => map.fitBounds(views[view].map(at), { padding: [44, 44], maxZoom: 16, animate: false });
  const usual = button("Usual area", () => frame("usual"));
  const controls = el("div.map-controls", { hidden: true }, usual, button("Recentre", () => frame("near")), button("Show all", () => frame("all")));

  /** Returns an empty layer to draw on, or null after showing `placeholder` if there is nothing to frame. */
  function clear(next, tileUrl, placeholder) {
    views = next;
    layer?.clearLayers();
    controls.hidden = !views.all.length;
    usual.hidden = !views.usual;
    notice.replaceChildren(views.all.length ? "" : placeholder);
    if (!views.all.length || !canvas.isConnected) return null;
    if (!map) {
      map = L.map(canvas, { attributionControl: false, scrollWheelZoom: false, zoomSnap: 0.25, maxZoom: 19, zoomAnimation: false });
      // Leaflet makes a tab stop of each of hundreds of circles. The tables say the same.
      map.on("layeradd", (added) => added.layer.getElement?.()?.setAttribute("tabindex", -1));
      if (tileUrl) L.tileLayer(tileUrl).addTo(map);
      L.control.scale({ imperial: false }).addTo(map);
      frame("near");
      layer = L.layerGroup().addTo(map);
    }
    return layer;
  }

  const follow = (place) => map.getBounds().pad(-0.04).contains(at(place)) || frame("near");
  return { element: el("div.chart.grow", canvas, notice, controls), clear, follow, recentre: () => frame("near"), close: () => map?.remove() };
}

export function placeMap() {
  const map = baseMap("Map of the user's places");
  let drawn, followed;

  function draw(places, here, next, { intents, tile_url }) {
    const located = places.filter(isLocated).slice(0, SHOWN_PLACES), content = JSON.stringify([located, here, next, intents]);
    if (content === drawn) return;
    drawn = content;
    const centre = [here, located[0]].find(isLocated), ahead = next.filter(isLocated);
    const likeliest = centre ? ahead.slice(0, 1).filter((place) => !isAway(place, centre)) : [];
    const town = (middle) => around(middle, located, (place) => place.visits), usual = isAway(centre, located[0]) && town(located[0]);
    const views = centre ? { near: [...town(centre), ...likeliest], usual, all: [centre, ...located, ...ahead] } : { all: [] };
    const layer = map.clear(views, tile_url, empty("Nothing to map", "None of this user's places has coordinates."));
    if (!layer) return;
    const pin = (place, html, zIndexOffset = 0) =>
      L.marker(at(place), { icon: L.divIcon({ html, className: "pin", iconSize: [0, 0] }), keyboard: false, zIndexOffset }).addTo(layer);
    for (const place of isLocated(here) ? ahead : []) {
      const style = { color: AMBER, weight: 1 + 3 * place.probability, opacity: 0.3 + 0.6 * place.probability, dashArray: "2 7" };
      L.polyline([at(here), at(place)], { ...style, interactive: false }).addTo(layer);
    }
    for (const place of located) {
      const color = intentColour(intents, place.intent), radius = 4 + 20 * Math.sqrt(place.visits / located[0].visits);
      L.circleMarker(at(place), { radius, color, weight: 1.5, fillOpacity: 0.25 })
        .bindTooltip(el("div", placeLabel(place), el("div", counted(place.visits, "visit")))).addTo(layer);
      if (place.role) pin(place, el("span.role", { style: { top: `${radius + 2}px` } }, placeName(place)), 2000);
    }
    if (isLocated(here)) pin(here, el("span.here"));
    next.forEach((place, rank) => isLocated(place) && pin(place, el("span.rank.pinned", `${rank + 1}`), 1000 - 100 * rank)
      .bindTooltip(el("div", placeLabel(place), el("div", `${percent(place.probability)} likely next`))));
    if (followed !== (followed = `${at(centre)}`)) map.follow(centre);
  }
  return { ...map, draw };
}
