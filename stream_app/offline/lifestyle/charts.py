"""The report's charts, as SVG. No user's text goes into them."""

from io import BytesIO

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from scipy.stats import probplot

from wayfold.core.lifestyle.factors import WEEKDAYS
from wayfold.core.lifestyle.live import DAY_HOURS
from wayfold.core.lifestyle.panel import Effect

_CLEAR, _UNCLEAR, _UNKNOWN = "#0b5cad", "#7d8590", "#c9ccd1"
_WIDTH_IN = 8
_MAX_QUANTILES = 500


def _svg(figure: Figure) -> bytes:
    out = BytesIO()
    with rc_context({"svg.hashsalt": "wayfold"}):  # the same study gives the same bytes
        figure.savefig(out, format="svg", metadata={"Date": None})
    return out.getvalue()


def coefficient_plot(effects: list[Effect]) -> bytes:
    figure = Figure((_WIDTH_IN, 1 + 0.28 * len(effects)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(0, color="black", linewidth=0.8)
    for row, effect in enumerate(effects):
        colour, face = (_CLEAR, _CLEAR) if effect.significant else (_UNCLEAR, "white")
        axes.errorbar(effect.effect, row, xerr=effect.high - effect.effect, fmt="o", color=colour, mfc=face)
    axes.set_yticks(range(len(effects)), [effect.label for effect in effects])
    axes.invert_yaxis()
    axes.set_xlabel("Change in the score per observed hour")
    axes.spines[["top", "right"]].set_visible(False)
    return _svg(figure)


def heat_map(week_hours: list[list[float | None]]) -> bytes:
    surplus = np.ma.masked_invalid(np.array(week_hours, np.float64))
    reach = max(float(np.abs(surplus).max()), 0.01)
    figure = Figure((_WIDTH_IN, 2.9), layout="constrained")
    axes = figure.subplots()
    colours = colormaps["RdBu"].with_extremes(bad=_UNKNOWN)
    mesh = axes.pcolormesh(surplus, cmap=colours, vmin=-reach, vmax=reach, edgecolors="white", linewidth=0.5)
    axes.set_yticks(np.arange(len(WEEKDAYS)) + 0.5, list(WEEKDAYS.values()))
    axes.set_xticks(range(0, DAY_HOURS + 1, 3))
    axes.invert_yaxis()
    axes.set_xlabel("Local hour")
    figure.colorbar(mesh, label="Score less the usual")
    return _svg(figure)


def qq_plot(residuals: list[float]) -> bytes:
    normal, observed = probplot(np.array(residuals) / np.std(residuals), fit=False)
    shown = np.unique(np.searchsorted(normal, np.linspace(normal[0], normal[-1], _MAX_QUANTILES)))
    figure = Figure((4, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.axline((0, 0), slope=1, color=_UNCLEAR, linewidth=0.8)
    axes.plot(normal[shown], observed[shown], "o", color=_CLEAR, markersize=4)
    axes.set(xlabel="Normal quantile", ylabel="Standardised residual")
    axes.spines[["top", "right"]].set_visible(False)
    return _svg(figure)
