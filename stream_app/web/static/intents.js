import { get } from "./api.js";
import { bars, chart, purgeCharts } from "./charts.js";
import { barRow, card, el, empty, fill, intentColour, table } from "./dom.js";
import { WEEKDAYS, count, duration, percent } from "./format.js";

const SHOWN_KINDS = 4;

export function intentsPage() {
  const heading = el("div.heading.span-12"), profiles = el("div.profiles.span-12"), versions = el("div.scroll.wrap");
  let drawn = null;

  async function update(overview) {
    const model = await get("v1/intents");
    fill(versions, versionTable(model, overview.accuracy));
    if (drawn === model.model) return;
    drawn = model.model;
    const sample = `Learned from ${count(model.visits)} visits of ${count(model.users)} users. Hours are on each user's clock.`;
    fill(heading, el("div", el("h1", "Why people go places"), model.visits ? el("p", sample) : null));
    purgeCharts(profiles);
    profiles.replaceChildren();
    const drawings = model.intents.toSorted((a, b) => b.share - a.share).map((intent) => addProfile(profiles, intent, model.intents));
    for (const draw of drawings) draw();
    if (!model.intents.length) {
      profiles.append(el("div.card.whole", empty("No intents yet",
        "They come with the first model. wayfold serve trains one by itself; beside workers, run wayfold refresh.")));
    }
  }
  return { element: el("div.grid", heading, profiles, card(12, "Model versions", null, versions)), update };
}

function addProfile(parent, intent, intents) {
  const colour = intentColour(intents, intent.name);
  const hours = chart(112, "Visits by hour"), days = chart(112, "Visits by weekday");
  const kinds = intent.kinds.slice(0, SHOWN_KINDS).map(({ kind, share }) => barRow(kind, share, percent(share), colour));
  parent.append(card(1, el("span.dot", { style: { "--colour": colour } }, intent.name), `${percent(intent.share)} of visits`,
    el("div.pair", hours, days), el("div.bars", kinds)));
  const y = { visible: false, hoverformat: ".0%" };
  return () => {
    hours.draw([bars([...intent.hours.keys()], intent.hours, colour)], { x: { tickvals: [0, 6, 12, 18], ticksuffix: "h" }, y });
    const x = { tickvals: WEEKDAYS, ticktext: WEEKDAYS.map((day) => day[0]), tickangle: 0 };
    days.draw([bars(WEEKDAYS, intent.weekdays, colour, { opacity: 0.6 })], { x, y });
  };
}

function versionTable({ model, versions }, accuracy) {
  if (!versions.length) return empty("None yet", "Until there is one, predictions come from a simple prior.");
  return table(["Version", "Age", "Scored", "Right", "Baseline", "Training"], versions.map(({ version, published_s, summary }) => {
    const scores = accuracy[version];
    return [
      el("b", version, version === model ? el("span.badge.good", "current") : null),
      duration(Math.max(1, Date.now() / 1000 - published_s)),
      count(scores?.scored ?? 0),
      percent(scores?.hit_at_1 / scores?.scored, 1),
      percent(scores?.baseline_hit_at_1 / scores?.scored, 1),
      el("span.muted", summary.replace(/^model \w+[:,] /, "")),
    ];
  }));
}
