// Where people will be, hour by hour, and the catalogue of places.
import { get, latestOnly } from "./api.js";
import { catalogue } from "./catalogue.js";
import { AMBER, BLUE, legend } from "./charts.js";
import { card, el, empty, field, fill, heading, problem, table } from "./dom.js";
import { clock, counted, local, rate, utc } from "./format.js";
import { placeLabel } from "./labels.js";
import { around, at, baseMap, isLocated } from "./map.js";

const HOURS = 24, SHOWN_CROWDS = 8, MAPPED_CROWDS = 500, RELOAD_S = 300, LIVE_S = 2 * 86_400, PATIENCE_MS = 40_000, ASKED_USERS = 12;

export function crowdsPage() {
  const map = baseMap("Map of the crowds"), listed = catalogue(() => draw());
  const note = el("p"), when = el("output"), zone = el("span"), largest = el("div.prose", empty("Making the forecast…"));
  const slider = el("input", { type: "range", min: 0, max: HOURS - 1, value: 0, ariaLabel: "Hour", oninput: () => draw() });
  const start = el("input", { type: "datetime-local", required: true, step: 3600 });
  const by = el("select", el("option", { value: "area" }, "Areas"), el("option", { value: "place" }, "Places"));
  let forecast, firstS, offsetMin = 0, tileUrl, loadedS, framed, isChosen = false;

  const load = latestOnly(async () => {
    const fromS = Date.parse(`${start.value}Z`) / 1000 - 60 * offsetMin;
    const made = await get("v1/forecast", { by: by.value, at: fromS, hours: HOURS }, { timeoutMs: PATIENCE_MS }).catch((error) => error);
    return [made, fromS - (fromS % 3600)];
  }, ([made, fromS]) => {
    if (made instanceof Error) {
      forecast = null;
      if (made.status !== 400) loadedS = undefined; // try again
      fill(largest, problem(made));
    } else {
      [forecast, firstS] = [made, fromS];
      fill(note, `From what was known of ${counted(made.sampled, "user")} on ${clock(local(made.as_of, offsetMin))}`,
        made.sampled < made.users && `, scaled to all ${made.users.toLocaleString("en")}`, ".");
    }
    draw();
  });

  function draw() {
    const hourS = firstS + 3600 * slider.valueAsNumber, all = forecast?.crowds ?? [];
    const crowds = all.filter((each) => Date.parse(each.time) === 1000 * hourS).map((each) => ({ ...each, place_id: each.id }));
    if (forecast) {
      fill(when, (slider.ariaValueText = clock(utc(hourS + 60 * offsetMin))));
      const peak = all.length > 0 && `The largest is on ${clock(local(busiestOf(all).time, offsetMin))}. `;
      fill(largest, crowds.length ? crowdTable(crowds, forecast.by)
        : empty(peak ? "No crowd in this hour" : "No crowd in any hour", peak, "Homes are left out, and so is anywhere that fewer than five users might be."));
    }
    const isDrawn = drawMap(map, crowds, all, listed.shown(), tileUrl);
    if (isDrawn && framed !== (framed = all.length > 0 && `${by.value} ${isChosen && firstS}`)) map.recentre();
  }

  /** Old data has no crowds today, so the forecast starts where the data ends. */
  async function update(overview) {
    tileUrl = overview.tile_url;
    if (loadedS === undefined || (!isChosen && overview.now_s - loadedS > RELOAD_S)) {
      loadedS = overview.now_s;
      if (!isChosen) {
        const latest = await latestPrediction(), latestS = Date.parse(latest?.time) / 1000;
        offsetMin = latest?.utc_offset_min ?? 0;
        fill(zone, `UTC${offsetMin ? `${offsetMin < 0 ? "−" : "+"}${Math.abs(offsetMin) / 60}` : ""}`);
        start.value = `${utc((overview.users_now_s - latestS > LIVE_S ? latestS : overview.users_now_s) + 60 * offsetMin).slice(0, 14)}00`;
      }
      load();
    }
    await listed.update();
  }

  const onsubmit = (event) => {
    event.preventDefault();
    isChosen = true;
    load();
  };
  const form = el("form.actions", { onsubmit }, field(el("span", "From, in ", zone), start), field("By", by), el("button", "Forecast"));
  const element = el("div.grid", heading("Where people will be", note, form),
    card(8, "Crowds", legend({ "people expected": AMBER, "catalogue, as listed below": BLUE }), el("div.slider", when, slider), map.element),
    card(4, "Largest in this hour", "with a range that holds four times in five", largest), listed.element);
  return { element, update, close: map.close };
}

/** The last that was published may be of an old visit, and a backfill publishes none. */
async function latestPrediction() {
  let { predictions } = await get("v1/latest");
  if (!predictions.length) {
    const users = await get("v1/users", { limit: ASKED_USERS });
    predictions = await Promise.all(users.map(({ user_id }) => get("v1/users/-/prediction", { user: user_id }).catch(() => [])));
  }
  return predictions.flat().toSorted((a, b) => Date.parse(b.time) - Date.parse(a.time))[0];
}

const busiestOf = (crowds) => crowds.reduce((most, each) => (each.expected > most.expected ? each : most), crowds[0]);

const crowdLabel = (crowd, by) => (by === "area" ? el("b", `Around ${crowd.lat.toFixed(3)}, ${crowd.lon.toFixed(3)}`) : placeLabel(crowd));

const crowdTable = (crowds, by) =>
  table(["Where", "People", "Range"], crowds.slice(0, SHOWN_CROWDS).map((each) =>
    [crowdLabel(each, by), rate(each.expected), el("span.muted.whole-words", `${each.low}–${each.high}`)]), { stacks: false });

/** The frame and the sizes come from the whole day, so that moving the slider shows only what changes. */
function drawMap(map, crowds, allDay, places, tileUrl) {
  const located = allDay.filter(isLocated), all = [...located, ...places];
  const busiest = busiestOf(located);
  const near = busiest ? around(busiest, located, (each) => each.expected) : places.length ? around(places[0], places, () => 1) : [];
  const layer = map.clear({ near, all }, tileUrl, empty("Nothing to map"));
  if (!layer) return false;
  for (const place of places) L.circleMarker(at(place), { radius: 3, color: BLUE, weight: 1, fillOpacity: 0.8 }).bindTooltip(placeLabel(place)).addTo(layer);
  for (const crowd of crowds.filter(isLocated).slice(0, MAPPED_CROWDS)) {
    L.circleMarker(at(crowd), { radius: 3 + 22 * Math.sqrt(crowd.expected / busiest.expected), color: AMBER, weight: 1, fillOpacity: 0.3, className: "crowd" })
      .bindTooltip(el("div", crowd.name ?? crowd.category, el("div", `${rate(crowd.expected)} people (${crowd.low}–${crowd.high})`))).addTo(layer);
  }
  return true;
}
