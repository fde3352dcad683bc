import { get } from "./api.js";
import { AMBER, BLUE, GREY, TEAL, area, chart, legend, line } from "./charts.js";
import { barRow, card, el, empty, fill, table } from "./dom.js";
import { liveFeed } from "./feed.js";
import { ago, count, counted, duration, percent, rate, sum, utc } from "./format.js";
import { intentColour } from "./labels.js";
import { waysIn } from "./start.js";

const RATE_S = 8, ACCURACY_S = 48, LEAST_SCORED = 20, SHOWN_INTENTS = 7, SHOWN_CAUSES = 8;

export function overviewPage() {
  const ways = waysIn(), feed = liveFeed();
  const welcome = el("div.contents", { hidden: true }, el("h2.span-12", "No events yet. There are three ways in:"), ways.element);
  const figures = el("div.figures.span-12"), intents = el("div.bars"), partitions = el("div.bars");
  const present = el("div.contents"), past = el("div.contents");
  const charts = ["Events a second", "Accuracy", "Latency"].map((label) => chart(170, label));
  const element = el("div.grid", el("h1.unseen", { tabIndex: -1 }, "Overview"), welcome, figures, present,
    card(4, "Throughput", legend({ "events/s": TEAL, "visits/s": BLUE }), charts[0]),
    card(4, "Next place right", legend({ wayfold: TEAL, "most frequent place": GREY }), charts[1]),
    card(4, "Ingestion to commit", legend({ p99: AMBER, median: BLUE }), charts[2]),
    feed.element,
    el("div.stack.span-4", card(12, "Why people go places", "share of visits", intents), card(12, "Partitions", "records of lag", partitions)),
    past);
  let causes = [];

  function showFigures(overview) {
    const isNew = !overview.records && !overview.simulated && !overview.partitions.some((each) => each.lag);
    welcome.hidden = !isNew && !ways.isInUse();
    welcome.firstChild.hidden = !isNew;
    ways.update(overview);
    fill(figures, keyFigures(overview, causes));
    // Rejections go to the top while they are happening.
    const isPresent = causes.some((each) => each.per_minute), rejections = rejectionCard(causes, overview);
    fill(present, isPresent && rejections);
    fill(past, !isPresent && rejections);
  }

  async function update(overview) {
    showFigures(overview);
    drawHistory(overview, ...charts);
    fill(intents, intentRows(overview));
    fill(partitions, partitionRows(overview.partitions));
    [causes] = await Promise.all([get("v1/rejections"), feed.update(overview)]);
    showFigures(overview);
  }
  return { element, update, close: ways.close };
}

/** For each reading, one field over another, summed over the seconds that end with it. */
function ratios(readings, field, divisor, seconds, leastDivisor = 0) {
  return readings.map(({ time_s }) => {
    const recent = readings.filter((each) => each.time_s <= time_s && each.time_s > time_s - seconds);
    const [above, below] = [field, divisor].map((name) => sum(recent.map((each) => each[name])));
    return below > leastDivisor ? above / below : null;
  });
}

const rates = (readings, field) => ratios(readings, field, "length_s", RATE_S);

function keyFigures({ history, partitions, rolling_accuracy: scores, model, model_age_s, kept_models, records, visits, rejected }, causes) {
  const figure = (label, value, note) => el("div.card.figure", el("span", label), el("b", value), el("small", note));
  const owners = new Set(partitions.map((each) => each.owner).filter(Boolean)).size;
  const isLagKnown = partitions.length && partitions.every((each) => each.lag != null);
  const accuracy = scores.scored < LEAST_SCORED ? ["–", `${counted(scores.scored, "visit")} scored, too few to say`]
    : [percent(scores.hit_at_1 / scores.scored, 1), `of the last ${counted(scores.scored, "visit")} · baseline ${percent(scores.baseline_hit_at_1 / scores.scored, 1)}`];
  return [
    figure("Events a second", rate(rates(history, "records").at(-1)), `${count(records)} in all`),
    figure("Next place right", ...accuracy),
    figure("Rejected a minute", rate(sum(causes.map((each) => each.per_minute))), `${count(sum(Object.values(rejected)))} in all`),
    figure("Lag", count(isLagKnown ? sum(partitions.map((each) => each.lag)) : null), `records · ${counted(owners, "node")} at work`),
    figure("Users", count(sum(partitions.map((each) => each.users))), `${count(visits)} visits seen`),
    model_age_s == null ? figure("Model", "Prior", kept_models ? `in place of ${counted(kept_models, "trained model")}` : "none trained yet")
      : figure("Model age", duration(model_age_s), `version ${model}`),
  ];
}

function drawHistory({ history: readings, last_record_s, now_s }, throughput, accuracy, latency) {
  const times = readings.map((each) => utc(each.time_s));
  const x = { type: "date", tickformat: "%H:%M:%S", nticks: 3, tickangle: 0, ticksuffix: " UTC", range: [times[0], times.at(-1)] };
  const ifAny = (field, traces) => (readings.length > 1 && readings.some((each) => each[field]) ? traces : []);
  const quiet = () => empty("Quiet", last_record_s ? `The last event came ${ago(last_record_s, now_s)}.` : "No event has been taken in.");
  throughput.draw(ifAny("records", [
    area("events", times, rates(readings, "records"), TEAL),
    area("visits", times, rates(readings, "visits"), BLUE),
  ]), { x, y: { hoverformat: ",.1f" } }, quiet());

  const [hits, baseline] = ["hits", "baseline_hits"].map((field) => ratios(readings, field, "scored", ACCURACY_S, LEAST_SCORED));
  accuracy.draw(hits.filter((share) => share != null).length > 1 ? [
    area("wayfold", times, hits, TEAL),
    line("baseline", times, baseline, GREY),
  ] : [], { x, y: { tickformat: ".0%" } }, empty("Too few new visits to draw", "Each prediction is scored by the user's next visit."));

  const ms = (field) => readings.map((each) => (each[field] == null ? null : 1000 * each[field]));
  latency.draw(ifAny("latency_p99_s", [
    line("p99", times, ms("latency_p99_s"), AMBER),
    area("median", times, ms("latency_p50_s"), BLUE),
  ]), { x, y: { ticksuffix: " ms", hoverformat: ",.1f" } }, quiet());
}

function intentRows({ intents, kept_models }) {
  const shown = intents.toSorted((a, b) => b.share - a.share).slice(0, SHOWN_INTENTS);
  if (!shown.length) return empty("No intents", kept_models ? "The model in use has none." : "They come with the first model.");
  return shown.map(({ name, share }) => barRow(name, share / shown[0].share, percent(share), intentColour(intents, name)));
}

function partitionRows(partitions) {
  const most = Math.max(1000, ...partitions.map((each) => each.lag));
  return partitions.map(({ partition, owner, lag }) =>
    barRow(`#${partition} · ${owner ?? "not moving"}`, lag / most, count(lag), owner ? BLUE : AMBER));
}

function rejectionCard(causes, { rejected, inaccurate_fixes, now_s }) {
  const words = (reason) => reason.replaceAll("_", " ");
  const totals = Object.entries(rejected).sort((a, b) => b[1] - a[1]).map(([reason, n]) => `${words(reason)} ${count(n)}`);
  const shown = causes.toSorted((a, b) => b.per_minute - a.per_minute).slice(0, SHOWN_CAUSES);
  const rows = shown.map((each) => [
    [el("b", each.detail), el("small.line", `${words(each.reason)} · ${each.source}`)],
    rate(each.per_minute),
    el("span.whole-words", ago(each.last_seen, now_s)),
    each.example ? el("code", each.example) : el("span.muted", "none kept"),
  ]);
  return card(12, "Rejections", totals.length > 0 && `in all: ${totals.join(" · ")}`,
    rows.length ? table(["What is wrong", "A minute", "Last seen", "Example"], rows)
      : empty("None", totals.length ? "The rejected records are no longer kept." : "No event or post has been rejected."),
    causes.length > shown.length && el("small", `wayfold rejected lists ${causes.length - shown.length} more.`),
    inaccurate_fixes > 0 && el("small.line", `Fixes dropped as less accurate than --max-accuracy-m allows: ${count(inaccurate_fixes)}.`));
}
