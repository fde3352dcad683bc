// Plotly reads its labels as markup, so no user's text is ever given to it.
import { el } from "./dom.js";

export const TEAL = "#3ddbc0", BLUE = "#6ea8fe", AMBER = "#ffc266", GREY = "#7f8ea3";
const AXIS = { gridcolor: "#1c2533", zeroline: false, fixedrange: true, automargin: true, ticklabelstandoff: 6 };

/** A chart that shows `placeholder` while it has no traces. */
export function chart(heightPx, label) {
  const plot = el("div.plot", { role: "img", ariaLabel: label }), notice = el("div.notice");
  const element = el("div.chart", { style: { height: `${heightPx}px` } }, plot, notice);
  element.draw = (traces, { x = {}, y = {}, ...layout } = {}, placeholder = "") => {
    plot.style.visibility = traces.length ? "" : "hidden";
    notice.replaceChildren(traces.length ? "" : placeholder);
    if (!traces.length || !plot.isConnected) return;
    Plotly.react(plot, traces, {
      margin: { l: 8, r: 8, t: 6, b: 8 },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      font: { family: getComputedStyle(plot).fontFamily, size: 11, color: "#8b99ad" },
      hoverlabel: { bgcolor: "#1b2433", bordercolor: "#334156", font: { color: "#e8edf4" } },
      hovermode: "x",
      showlegend: false,
      bargap: 0.18,
      barcornerradius: 2,
      xaxis: { ...AXIS, showgrid: false, ...x },
      yaxis: { ...AXIS, rangemode: "tozero", nticks: 5, ...y },
      ...layout,
    }, { displayModeBar: false, responsive: true });
  };
  return element;
}

export const purgeCharts = (parent) => parent.querySelectorAll(".plot").forEach((plot) => Plotly.purge(plot));

export const line = (name, x, y, color, more = {}) =>
  ({ name, x, y, type: "scatter", mode: "lines", line: { color, width: 2 }, ...more });

export const area = (name, x, y, color, more = {}) =>
  line(name, x, y, color, {
    fill: "tozeroy",
    fillgradient: { type: "vertical", colorscale: [[0, `${color}00`], [1, `${color}48`]] },
    ...more,
  });

export const bars = (x, y, color, more = {}) => ({ name: "", x, y, type: "bar", marker: { color }, ...more });

export const legend = (entries) =>
  el("span.legend", Object.entries(entries).map(([name, colour]) => el("span", { style: { "--colour": colour } }, name)));
