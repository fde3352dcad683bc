import { get } from "./api.js";
import { AMBER, BLUE, GREY, TEAL, area, chart, legend, line } from "./charts.js";
import { barRow, card, el, empty, fill, intentChip, intentColour, meter, table, userLink } from "./dom.js";
import { between, clock, count, duration, percent, period, sum } from "./format.js";

const RATE_S = 8, ACCURACY_S = 48, LEAST_SCORED = 20;
const SHOWN_PREDICTIONS = 11, SHOWN_ALERTS = 8, SHOWN_INTENTS = 7;
const ALERT_COLOURS = { habit_formed: TEAL, habit_changed: BLUE, habit_lapsed: GREY, unusual_day: AMBER };

export function overviewPage() {
  const welcome = el("div.contents"), figures = el("div.figures.span-12");
  const predictions = el("div.scroll"), alerts = el("div.alerts");
  const intents = el("div.bars"), lag = el("div.bars"), rejections = el("div.bars");
  const rate = chart(200, "Events a second"), accuracy = chart(200, "Accuracy"), latency = chart(200, "Latency");
  const element = el("div.grid", welcome, figures,
    card(4, "Throughput", legend({ "events/s": TEAL, "visits/s": BLUE }), rate),
    card(4, "Live accuracy", legend({ wayfold: TEAL, "most frequent place": GREY }), accuracy),
    card(4, "Ingestion to commit", legend({ p99: AMBER, median: BLUE }), latency),
    card(6, "Latest predictions", "times in UTC", predictions),
    card(3, "Habits and alerts", null, alerts),
    el("div.stack.span-3",
      card(12, "Why people go places", "share of visits", intents),
      card(12, "Lag by partition", "records", lag),
      card(12, "Rejections", "by reason", rejections)));

  async function update(overview) {
    const isNew = !overview.records && !overview.simulated && !overview.partitions.some((each) => each.lag);
    fill(welcome, isNew ? firstSteps() : null);
    fill(figures, keyFigures(overview));
    drawHistory(overview.history, rate, accuracy, latency);
    fill(intents, intentRows(overview.intents));
    fill(lag, lagRows(overview.partitions));
    fill(rejections, rejectionRows(overview.rejected));
    const latest = await get("v1/latest");
    fill(predictions, predictionTable(latest.predictions, overview.intents));
    fill(alerts, alertRows(latest.alerts));
  }
  return { element, update };
}

function firstSteps() {
  const event = { user_id: "me", time: "2024-05-06T08:30:00+02:00", place_id: "office", lat: 52.52, lon: 13.405 };
  const token = sessionStorage.getItem("token") ? ' -H "Authorization: Bearer $WAYFOLD_TOKEN"' : "";
  return card(12, "No events yet", "post one, and it shows here within seconds",
    el("pre", `curl ${new URL("v1/events", location.href)}${token} -d '${JSON.stringify([event])}'`));
}

/** For each beat, one field over another, summed over the seconds that end with it. */
function ratios(beats, field, divisor, seconds, leastDivisor = 0) {
  return beats.map(({ time_s }) => {
    const recent = beats.filter((beat) => beat.time_s <= time_s && beat.time_s > time_s - seconds);
    const [above, below] = [field, divisor].map((name) => sum(recent.map((beat) => beat[name])));
    return below > leastDivisor ? above / below : null;
  });
}

const rates = (beats, field) => ratios(beats, field, "length_s", RATE_S);

function keyFigures({ history, partitions, accuracy, model, model_age_s, records, visits }) {
  const figure = (label, value, note) => el("div.card.figure", el("span", label), el("b", value), el("small", note));
  const last = history.at(-1), scores = accuracy[model], rate = rates(history, "records").at(-1);
  const owners = new Set(partitions.map((each) => each.owner).filter(Boolean)).size;
  const isLagKnown = partitions.length && partitions.every((each) => each.lag != null);
  const versus = scores && `baseline ${percent(scores.baseline_hit_at_1 / scores.scored, 1)} · top five ${percent(scores.hit_at_5 / scores.scored)}`;
  return [
    figure("Events a second", rate && rate < 10 ? rate.toFixed(1) : count(rate), `${count(records)} in all`),
    figure("Next place right", percent(scores?.hit_at_1 / scores?.scored, 1), versus ?? "nothing scored yet"),
    figure("Latency, p99", duration(last?.latency_p99_s), last?.latency_p50_s == null ? "idle" : `median ${duration(last.latency_p50_s)}`),
    figure("Lag", count(isLagKnown ? sum(partitions.map((each) => each.lag)) : null), `records · ${owners} ${owners === 1 ? "node" : "nodes"} at work`),
    figure("Users", count(sum(partitions.map((each) => each.users))), `${count(visits)} visits seen`),
    figure("Model age", duration(model_age_s), model_age_s == null ? "none trained yet" : `version ${model}`),
  ];
}

function drawHistory(beats, rate, accuracy, latency) {
  const times = beats.map((beat) => new Date(1000 * beat.time_s));
  const x = { type: "date", tickformat: "%H:%M:%S", nticks: 5, tickangle: 0, range: [times[0], times.at(-1)] };
  const ifAny = (field, traces) => (beats.length > 1 && beats.some((beat) => beat[field]) ? traces : []);
  rate.draw(ifAny("records", [
    area("events", times, rates(beats, "records"), TEAL),
    area("visits", times, rates(beats, "visits"), BLUE),
  ]), { x, y: { hoverformat: ",.1f" } }, empty("Quiet", "No events in the last five minutes."));

  const [hits, baseline] = ["hits", "baseline_hits"].map((field) => ratios(beats, field, "scored", ACCURACY_S, LEAST_SCORED));
  accuracy.draw(hits.filter((share) => share != null).length > 1 ? [
    area("wayfold", times, hits, TEAL),
    line("baseline", times, baseline, GREY),
  ] : [], { x, y: { tickformat: ".0%" } }, empty("Too few visits lately", "Each prediction is scored by the user's next visit."));

  const ms = (field) => beats.map((beat) => (beat[field] == null ? null : 1000 * beat[field]));
  latency.draw(ifAny("latency_p99_s", [
    line("p99", times, ms("latency_p99_s"), AMBER),
    area("median", times, ms("latency_p50_s"), BLUE),
  ]), { x, y: { ticksuffix: " ms", hoverformat: ",.1f" } }, empty("Nothing to time", "No batch in the last five minutes."));
}

function predictionTable(predictions, intents) {
  if (!predictions.length) return empty("No predictions lately", "Each visit gives one.");
  const rows = predictions.slice(0, SHOWN_PREDICTIONS).map(({ next: [best], ...made }) => [
    userLink(made.user_id),
    el("span.muted", clock(made.time)),
    made.visit.place_id,
    best ? el("b", { title: best.place_id }, best.place_id) : el("span.muted", "unknown"),
    [intentChip(intents, made.expected_intent), made.habit && el("span.habit-mark", { title: `a habit: ${period(made.habit.period_hours)}` }, "↻")],
    el("span.muted", between(made.time, made.expected_time)),
    best ? el("span.chance", meter(best.probability), percent(best.probability)) : "",
  ]);
  return table(["User", "Arrived", "At", "Next", "For", "In", "Chance"], rows);
}

function alertRows(alerts) {
  if (!alerts.length) return empty("No alerts", "Habits that form, change or lapse show here, and unusual days.");
  return alerts.slice(0, SHOWN_ALERTS).map((alert) =>
    el("div.alert", { style: { "--colour": ALERT_COLOURS[alert.kind] } },
      el("div", el("span.kind", alert.kind.replace("_", " ")), userLink(alert.user_id)),
      el("p", { title: `${alert.message} (${clock(alert.time)} UTC)` }, alert.message)));
}

function intentRows(intents) {
  const shown = intents.toSorted((a, b) => b.share - a.share).slice(0, SHOWN_INTENTS);
  if (!shown.length) return empty("No intents yet", "They come with the first model.");
  return shown.map(({ name, share }) => barRow(name, share / shown[0].share, percent(share), intentColour(intents, name)));
}

function lagRows(partitions) {
  const most = Math.max(1000, ...partitions.map((each) => each.lag));
  return partitions.map(({ partition, owner, lag }) =>
    barRow(`#${partition} · ${owner ?? "no owner"}`, lag / most, count(lag), owner ? BLUE : AMBER));
}

function rejectionRows(rejected) {
  const rows = Object.entries(rejected).sort((a, b) => b[1] - a[1]);
  if (!rows.length) return empty("None", "No event has been rejected.");
  return rows.map(([reason, n]) => barRow(reason.replaceAll("_", " "), n / rows[0][1], count(n), AMBER));
}
