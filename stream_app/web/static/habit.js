// One habit: in words, as a fold with its CWC window, and as the score of every period.
import { get } from "./api.js";
import { AMBER, GREY, area, bars, chart } from "./charts.js";
import { el, empty, fill, intentColour } from "./dom.js";
import { WEEKDAYS, clock, percent, period } from "./format.js";

const RELOAD_MS = 20_000;

export function habitRow(user) {
  const words = el("div.words"), caption = el("small"), choices = el("span.choices");
  const fold = chart(140, "Fold"), scores = chart(140, "Score by period");
  const element = el("section.card.habit.span-12", words,
    el("div", el("h2", el("span", "Fold", caption), choices), fold),
    el("div", el("h2", "Score by period", el("small", "above 0 beats no habit")), scores));
  let habit, colour, chosen, loadedMs = -Infinity;

  async function load() {
    loadedMs = Date.now();
    const detail = await get("v1/users/-/fold", { user, intent: habit.intent, ...(chosen && { period_hours: chosen }) });
    const choose = (hours) => () => {
      chosen = hours;
      load().catch((error) => fold.draw([], {}, empty("Not loaded", error.message)));
    };
    const periods = [...new Set([24, 168, habit.period_hours ?? 24])].sort((a, b) => a - b);
    choices.replaceChildren(...periods.map((hours) =>
      el("button", { ariaPressed: `${hours === detail.period_hours}`, onclick: choose(hours) }, period(hours))));
    fill(caption, `KL ${detail.kl.toFixed(2)} · CWC ${detail.cwc.toFixed(3)} · ${percent(detail.cwc_coverage)} in the shaded ${detail.cwc_hours} h`);
    drawFold(fold, detail, colour);
    drawScores(scores, detail, colour);
  }

  async function update(next, intents) {
    const hasChanged = next.period_hours !== habit?.period_hours;
    habit = next;
    colour = intentColour(intents, habit.intent);
    element.classList.toggle("words-only", !habit.intent);
    fill(words, describe(habit, colour));
    if (habit.intent && (hasChanged || Date.now() - loadedMs > RELOAD_MS)) await load();
  }
  return { element, update };
}

const describe = (habit, colour) => [
  el("h2", el("span.dot", { style: { "--colour": colour } }, habit.intent ?? habit.place_id)),
  el(habit.period_hours ? "p.lead" : "p.lead.muted", habit.description),
  el("p", `${habit.observations} visits · ${percent(habit.confidence)} sure`),
  el("p", `mostly at ${habit.places[0].place_id}`, habit.places[0].category && ` (${habit.places[0].category})`),
  habit.next_expected && el("p", `next expected ${clock(habit.next_expected)}`),
];

function drawFold(target, { period_hours: hours, counts, cwc_start: start, cwc_hours: length }, colour) {
  const spans = start + length > hours ? [[start, hours], [0, start + length - hours]] : [[start, start + length]];
  const shapes = spans.flatMap(([x0, x1]) => [[0, `${colour}26`], [0.975, colour]].map(([y0, fillcolor]) =>
    ({ type: "rect", x0, x1, y0, y1: 1, yref: "paper", fillcolor, line: { width: 0 }, layer: "below" })));
  const weekly = { tickvals: WEEKDAYS.map((_, day) => 24 * day + 12), ticktext: WEEKDAYS };
  const ticks = hours === 168 ? weekly : { dtick: hours <= 24 ? 3 : 24 * Math.ceil(hours / 200), ticksuffix: "h" };
  const labels = counts.map((_, bin) => (hours === 168 ? `${WEEKDAYS[Math.floor(bin / 24)]} ${bin % 24}h` : `${bin}h`));
  const hover = { customdata: labels, hovertemplate: "%{customdata}: %{y} visits<extra></extra>" };
  target.draw([bars(counts.map((_, bin) => bin + 0.5), counts, colour, hover)],
    { x: { range: [0, hours], ...ticks }, y: { nticks: 4, range: [0, 1.25 * Math.max(...counts)] }, shapes, hovermode: "closest" });
}

function drawScores(target, { periods, scores, period_hours: hours }, colour) {
  const marked = { x: [hours], y: [scores[periods.indexOf(hours)]], mode: "markers", marker: { color: AMBER, size: 8 }, hoverinfo: "skip" };
  const trace = area("", periods, scores, colour, { line: { color: colour, width: 1.4 }, fill: "none" });
  target.draw(periods.length ? [trace, marked] : [], {
    x: { type: "log", tickvals: [3, 6, 12, 24, 48, 168, 720], ticksuffix: "h" },
    y: { zeroline: true, zerolinecolor: GREY, nticks: 4 },
  }, empty("Too short", "The visits span too little time."));
}
