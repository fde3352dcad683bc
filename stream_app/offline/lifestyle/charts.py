"""The report's charts, as plotly.js takes them. It reads labels as markup, so no user's text goes in."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from wayfold.core.lifestyle.factors import WEEKDAYS
from wayfold.core.lifestyle.panel import Effect

Chart = dict[str, Any]

_CLEAR, _UNCLEAR, _UNKNOWN = "#0b5cad", "#7d8590", "#c9ccd1"
_MAX_QUANTILES = 500


def _chart(traces: list[Chart], height: int, x_axis: Chart, y_axis: Chart, **layout: Any) -> Chart:
    axes = {
        name: {"automargin": True, "fixedrange": True, **axis, "title": {"text": axis.get("title")}}
        for name, axis in (("xaxis", x_axis), ("yaxis", y_axis))
    }
    margin = {"t": 10, "r": 10, "b": 45, "l": 10}
    return {
        "data": traces,
        "layout": {"height": height, "margin": margin, "showlegend": False, **axes, **layout},
    }


def score_plot(scores: list[float]) -> Chart:
    bars = {
        "type": "histogram",
        "x": scores,
        "xbins": {"start": 0, "size": 0.05},
        "marker": {"color": _CLEAR},
    }
    return _chart([bars], 180, {"title": "Score per hour", "range": [0, 1]}, {"title": "Users"}, bargap=0.1)


def coefficient_plot(effects: list[Effect]) -> Chart:
    points = {
        "mode": "markers",
        "x": [effect.effect for effect in effects],
        "y": [effect.label for effect in effects],
        "error_x": {"array": [effect.high - effect.effect for effect in effects], "color": _UNCLEAR},
        "marker": {
            "size": 9,
            "color": [_CLEAR if effect.significant else "white" for effect in effects],
            "line": {"color": _CLEAR, "width": 1.5},
        },
    }
    x_axis = {"title": "Change in the score per observed hour"}
    return _chart([points], 70 + 24 * len(effects), x_axis, {"autorange": "reversed"})


def heat_map(week_hours: list[list[float | None]]) -> Chart:
    reach = max(0.01, *(abs(value or 0) for day in week_hours for value in day))
    cells = {
        "type": "heatmap",
        "z": week_hours,
        "y": list(WEEKDAYS.values()),
        "zmin": -reach,
        "zmax": reach,
        "colorscale": [[0, "#b2182b"], [0.5, "#f7f7f7"], [1, _CLEAR]],
        "colorbar": {"thickness": 12},
    }
    x_axis, y_axis = {"title": "Local hour", "dtick": 3}, {"autorange": "reversed"}
    return _chart([cells], 260, x_axis, y_axis, plot_bgcolor=_UNKNOWN)


def qq_plot(residuals: list[float]) -> Chart:
    observed = np.sort(residuals) / np.std(residuals)
    normal = ndtri((np.arange(len(observed)) + 0.5) / len(observed))
    shown = np.unique(np.searchsorted(normal, np.linspace(normal[0], normal[-1], _MAX_QUANTILES)))
    ends = normal[[0, -1]].tolist()
    line = {"mode": "lines", "x": ends, "y": ends, "line": {"color": _UNCLEAR, "width": 1}}
    points = {"mode": "markers", "x": normal[shown].tolist(), "y": observed[shown].tolist()}
    traces: list[Chart] = [line, {**points, "marker": {"color": _CLEAR}}]
    return _chart(traces, 280, {"title": "Normal quantile"}, {"title": "Standardised residual"})
