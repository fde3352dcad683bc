// A user's places. With no tile URL there is no base map, and nothing is fetched.
import { AMBER } from "./charts.js";
import { el, empty, intentColour } from "./dom.js";
import { percent } from "./format.js";

const SHOWN_PLACES = 500, FRAMED_PLACES = 12;
const isLocated = (place) => place.lat != null;
const at = (place) => [place.lat, place.lon];

export function placeMap() {
  const canvas = el("div.map"), notice = el("div.notice");
  let map, layer, drawn;

  function open(framed, tileUrl) {
    map = L.map(canvas, { attributionControl: false, scrollWheelZoom: false, zoomSnap: 0.25, maxZoom: 19, zoomAnimation: false });
    if (tileUrl) L.tileLayer(tileUrl).addTo(map);
    L.control.scale({ imperial: false }).addTo(map);
    map.fitBounds(framed.map(at), { padding: [48, 48], maxZoom: 16 });
    layer = L.layerGroup().addTo(map);
  }

  function draw({ places, prediction }, { intents, tile_url }) {
    const located = places.filter(isLocated).slice(0, SHOWN_PLACES), next = prediction?.next ?? [];
    notice.replaceChildren(located.length ? "" : empty("Nothing to map", "None of this user's places has coordinates."));
    const content = JSON.stringify([located, prediction, intents]);
    if (!located.length || !canvas.isConnected || content === drawn) return;
    drawn = content;
    if (!map) open([...located.slice(0, FRAMED_PLACES), ...next.filter(isLocated)], tile_url);
    layer.clearLayers();
    const here = prediction && isLocated(prediction.visit) ? prediction.visit : null;
    for (const place of here ? next.filter(isLocated) : []) {
      const style = { color: AMBER, weight: 1 + 3 * place.probability, opacity: 0.3 + 0.6 * place.probability, dashArray: "2 7" };
      L.polyline([at(here), at(place)], { ...style, interactive: false }).addTo(layer);
    }
    for (const place of located) {
      const color = intentColour(intents, place.intent), radius = 4 + 22 * Math.sqrt(place.visits / located[0].visits);
      const about = [place.category, place.intent, `${place.visits} visits`].filter(Boolean).join(" · ");
      // Leaflet reads a string as markup, so it is only ever given elements.
      L.circleMarker(at(place), { radius, color, weight: 1.5, fillOpacity: 0.25 })
        .bindTooltip(el("div", el("b", place.place_id), el("div", about))).addTo(layer);
      if (place.role) pin(place, el("span.role", { style: { top: `${radius + 2}px` } }, place.role));
    }
    if (here) pin(here, el("span.here"));
    next.forEach((place, rank) => isLocated(place) && pin(place, el("span.rank.pinned", `${rank + 1}`), 1000 - 100 * rank)
      .bindTooltip(el("div", el("b", place.place_id), el("div", `${percent(place.probability)} likely next`))));
  }

  const pin = (place, html, zIndexOffset = 0) =>
    L.marker(at(place), { icon: L.divIcon({ html, className: "pin", iconSize: [0, 0] }), keyboard: false, zIndexOffset }).addTo(layer);

  return { element: el("div.chart.grow", canvas, notice), draw, close: () => map?.remove() };
}
