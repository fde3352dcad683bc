import { get } from "./api.js";
import { bars, chart, purgeCharts } from "./charts.js";
import { barRow, card, el, empty, fill, heading, table } from "./dom.js";
import { WEEKDAYS, ago, counted, percent } from "./format.js";
import { intentColour } from "./labels.js";

const SHOWN_KINDS = 4;

export function intentsPage() {
  const sample = el("p"), profiles = el("div.profiles.span-12"), versions = el("div.prose");
  let drawn = null;

  async function update(overview) {
    const model = await get("v1/intents");
    fill(versions, versionTable(model, overview.now_s));
    if (drawn === model.model) return;
    drawn = model.model;
    fill(sample, model.intents.length > 0 && `Learned from ${counted(model.visits, "visit")} of ${counted(model.users, "user")}. Hours are on each user's clock.`);
    purgeCharts(profiles);
    profiles.replaceChildren();
    const drawings = model.intents.toSorted((a, b) => b.share - a.share).map((intent) => addProfile(profiles, intent, model.intents));
    for (const draw of drawings) draw();
    if (!model.intents.length) {
      profiles.append(el("div.card.whole", model.versions.length ? empty("No intents", "The model in use has none.")
        : empty("No intents yet", "They come with the first model. wayfold serve trains one by itself; beside workers, run wayfold refresh.")));
    }
  }
  return { element: el("div.grid", heading("Why people go places", sample), profiles, card(12, "Models", "newest first", versions)), update };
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

function versionTable({ model, prior, versions }, nowS) {
  const name = (version, isCurrent = version === model) => el("b.whole-words", version, isCurrent && el("span.badge.good", "in use"));
  const rows = versions.map(({ version, published_s, comparison }) =>
    [name(version), el("span.whole-words", ago(published_s, nowS)), comparison ? el("p", compared(version, comparison, prior)) : el("p.muted", "No comparison was kept.")]);
  return [
    table(["Version", "Trained", "Next place right"], [...rows, [name("The prior", model === prior), "–", el("p.muted", "It comes with wayfold, and knows none of your users.")]]),
    rows.length > 1 && el("small", "Compare within a row only: each row has visits of its own, and some are harder to predict."),
  ];
}

/** A lead within chance is not called one. The bound treats the two scores as independent, which is cautious. */
function compared(version, { visits, hit_at_1: { [version]: own, ...others } }, prior) {
  const against = Object.entries(others).map(([other, share]) => {
    const isClear = Math.abs(own - share) > 2 * Math.sqrt((own * (1 - own) + share * (1 - share)) / visits);
    return `${isClear ? (own > share ? "better than" : "worse than") : "about level with"} ${other === prior ? "the prior" : other} (${percent(share, 1)})`;
  });
  return [el("b", percent(own, 1)), ` of ${counted(visits, "visit")} held back from its training. On the same visits it is ${against.join(", and ")}.`];
}
