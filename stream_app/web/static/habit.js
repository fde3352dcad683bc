// One habit: in words, as its visits laid over one cycle, and as the evidence for each period.
import { get, latestOnly } from "./api.js";
import { AMBER, GREY, bars, chart, line } from "./charts.js";
import { el, empty, fill } from "./dom.js";
import { WEEKDAYS, capitalised, clock, counted, percent, period } from "./format.js";
import { intentColour, placeLabel, placeName } from "./labels.js";

const WEEK_HOURS = 168, MONDAY_TO_EPOCH_HOURS = 72;

export const habitKey = () =>
  el("details.span-12", el("summary", "How to read the charts of habits"), el("div.prose",
    el("p", el("b", "The fold"), " lays every day, or week, on top of the others, and counts the arrivals in each hour. The shaded band is the time that the words state."),
    el("p", el("b", "KL"), " says how far the fold is from an even spread: 0 is no pattern, and higher is sharper."),
    el("p", el("b", "CWC"), " is the share of the cycle that its best interval takes, raised if that misses many visits: lower is tighter."),
    el("p", el("b", "Evidence"), " above 0 means that the period explains the visits better than having no habit does. A habit must also stand out from the hours of the user's other visits. The dot is the period of the fold.")));

export function habitRow(user) {
  const words = el("div.words"), caption = el("small"), choices = el("span.choices");
  const fold = chart(140, "Fold"), scores = chart(140, "Evidence by period");
  const element = el("section.card.habit.span-12", words,
    el("div", el("div.title", el("h3", "Arrivals by hour"), choices), fold, caption),
    el("div", el("div.title", el("h3", "Evidence by period")), scores));
  let habit, colour, chosen, drawn;

  const load = latestOnly(() => get("v1/users/-/fold", { user, intent: habit.intent, period_hours: chosen }), (detail) => {
    const choose = (hours) => () => load((chosen = hours)).catch((error) => fold.draw([], {}, empty("Not loaded", error.message)));
    const periods = [...new Set([24, WEEK_HOURS, habit.period_hours ?? 24])].sort((a, b) => a - b);
    fill(choices, periods.map((hours) => el("button", { ariaPressed: `${hours === detail.period_hours}`, onclick: choose(hours) }, period(hours))));
    fill(caption, `sharpness (KL) ${detail.kl.toFixed(2)} · width (CWC) ${detail.cwc.toFixed(3)}`);
    drawFold(fold, detail, shaded(habit, detail.period_hours), colour);
    drawScores(scores, detail, colour);
  });

  async function update(next, describe, intents) {
    [habit, colour] = [next, intentColour(intents, next.intent)];
    element.classList.toggle("words-only", !habit.intent);
    fill(words, inWords(habit, describe(habit.places[0]), colour));
    const content = JSON.stringify([habit, colour]);
    if (habit.intent && content !== drawn) await load();
    drawn = content;
  }
  return { element, update };
}

const inWords = (habit, place, colour) => [
  el("h2", el("span.dot", { style: { "--colour": colour } }, habit.intent ?? placeName(place))),
  el(habit.period_hours ? "p.lead" : "p.lead.muted", capitalised(habit.description)),
  el("p", counted(habit.observations, "visit"), habit.coverage != null && `, ${percent(habit.coverage)} of them at that time`),
  habit.rate != null && el("p", `${habit.other_windows.length ? "the first is " : ""}kept ${percent(habit.rate)} of the time lately`),
  habit.usual_departure && habit.window.start && el("p", `usually leaves around ${habit.usual_departure}`),
  habit.intent && el("p", `${habit.period_hours ? "at that time, " : ""}${percent(place.share)} at `, placeLabel({ ...place, intent: null })),
  habit.next_expected && el("p", `next expected ${clock(habit.next_expected)}`),
];

/** The habit's windows as spans of a fold by `hours`. They have no place in the fold of an unrelated period. */
export function shaded({ window, other_windows, period_hours: own }, hours) {
  if (!window || (hours % own && own % hours)) return [];
  const spans = [window, ...other_windows].flatMap(({ days, phase_hours, length_hours }) => {
    const isByWeekday = days && WEEK_HOURS % own === 0;
    const cycle = isByWeekday ? Math.min(own, 24) : own, length = isByWeekday ? WEEK_HOURS : Math.max(own, hours);
    const first = phase_hours + (hours % WEEK_HOURS && !isByWeekday ? 0 : MONDAY_TO_EPOCH_HOURS);
    return Array.from({ length: length / cycle }, (_, turn) => (first % cycle) + turn * cycle)
      .filter((opens) => !isByWeekday || days.some((name) => name.startsWith(WEEKDAYS[Math.floor(opens / 24)])))
      .map((opens) => [opens % hours, (opens % hours) + Math.min(length_hours, hours)]);
  });
  return [...new Map(spans.map((span) => [span[0].toFixed(3), span])).values()]
    .flatMap(([from, to]) => (to > hours ? [[from, hours], [0, to - hours]] : [[from, to]]));
}

function drawFold(target, { period_hours: hours, counts }, spans, colour) {
  const shapes = spans.map(([x0, x1]) =>
    ({ type: "rect", x0, x1, y0: 0, y1: 1, yref: "paper", fillcolor: `${colour}38`, line: { width: 0 }, layer: "below" }));
  const weekly = { tickvals: WEEKDAYS.map((_, day) => 24 * day + 12), ticktext: WEEKDAYS };
  const ticks = hours === WEEK_HOURS ? weekly : { dtick: hours <= 24 ? 3 : 24 * Math.ceil(hours / 200), ticksuffix: "h" };
  const labels = counts.map((_, bin) => (hours === WEEK_HOURS ? `${WEEKDAYS[Math.floor(bin / 24)]} ${bin % 24}h` : `${bin}h`));
  const hover = { customdata: labels, hovertemplate: "%{customdata}: %{y} visits<extra></extra>" };
  target.draw([bars(counts.map((_, bin) => bin + 0.5), counts, colour, hover)],
    { x: { range: [0, hours], ...ticks }, y: { nticks: 4, range: [0, 1.15 * Math.max(...counts)] }, shapes, hovermode: "closest" });
}

function drawScores(target, { periods, scores, period_hours: hours }, colour) {
  const marked = { x: [hours], y: [Math.max(0, scores[periods.indexOf(hours)] ?? 0)], mode: "markers", marker: { color: AMBER, size: 8 }, hoverinfo: "skip" };
  const stems = line("", periods.flatMap((each) => [each, each, null]), scores.flatMap((score) => [Math.max(0, score), 0, null]), colour);
  target.draw(periods.length ? [stems, marked] : [], {
    x: { type: "log", range: [2, 800].map(Math.log10), tickvals: [3, 6, 12, 24, 48, 168, 720], ticksuffix: "h", tickangle: 0 },
    y: { zeroline: true, zerolinecolor: GREY, nticks: 4 },
  }, empty("Too short", "The visits span too little time."));
}
