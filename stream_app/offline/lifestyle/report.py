"""A study as one HTML page that needs nothing else: it holds its own copy of the chart library."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from hashlib import sha256
from html import escape
from pathlib import Path

import msgspec
from plotly.offline import get_plotlyjs  # type: ignore[import-untyped]

from wayfold.core.lifestyle.panel import MIN_USERS
from wayfold.core.lifestyle.people import Person
from wayfold.core.lifestyle.study import Study
from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.offline.lifestyle.charts import Chart, coefficient_plot, heat_map, qq_plot, score_plot
from wayfold.stream_app.offline.lifestyle.tables import (
    Table,
    effect_tables,
    paper_tables,
    ranked,
    sample_name,
    user_table,
    who_findings,
)

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-SCRIPT_HASH'">
<title>Lifestyle report · wayfold</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1f2328; background: white; overflow-wrap: break-word;
       max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d0d7de }
figure { margin: 1rem 0 }
figcaption { color: #59636e; font-size: .9rem }
.wide { overflow: auto; margin: 1.5rem 0 }
.users .wide { max-height: 23.2rem }
.users td:nth-child(6) { white-space: normal; min-width: 9rem }
th { position: sticky; top: 0; background: white }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums }
caption { text-align: left; font-weight: 600; padding-bottom: .3rem }
th, td { padding: .2rem .7rem; text-align: right; border-bottom: 1px solid #e6e9ed; white-space: nowrap }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
</style>
<h1>How well people keep their habits</h1>
<p>An hour scores the share of earlier days on which the person spent that hour in the same square kilometre
or so: 1 where they always are, 0 somewhere new. Hours with no data are left out. Each person is compared
with themselves, and a finding is called clear only after allowing for how many were tested.</p>"""

_DRAW = """;
for (const plot of document.querySelectorAll("[data-chart]")) {
  const { data, layout } = JSON.parse(plot.dataset.chart);
  Plotly.newPlot(plot, data, layout, { displayModeBar: false, responsive: true });
}"""


def render_report(study: Study, people: Sequence[Person]) -> str:
    script = get_plotlyjs() + _DRAW
    head = _HEAD.replace("SCRIPT_HASH", b64encode(sha256(script.encode()).digest()).decode())
    return "\n".join([head, *_sections(study, people), f"<script>{script}</script>", "</html>\n"])


def _sections(study: Study, people: Sequence[Person]) -> Iterator[str]:
    if users := ranked(people):
        yield "<h2>Who keeps their habits</h2>"
        yield _list(who_findings(users))
        yield f'<div class="users">{_table(user_table(users))}</div>'
    scores = [user.score_per_hour or 0 for user in users if not user.caveat]
    if len(scores) >= MIN_USERS:
        yield _figure(score_plot(scores), "How the ranked users' scores are spread.")
    yield "<h2>On which days, and at which hours</h2>"
    yield _list(study.findings)
    if study.daily and study.daily.effects:
        yield _figure(
            coefficient_plot(study.daily.effects),
            "Calendar factors with their 95% intervals. Filled marks stay clear after correction.",
        )
    if study.bands:
        yield _figure(
            heat_map(study.bands.week_hours),
            "Each hour of the week against the same people's usual score at that hour. Grey has no data.",
        )
    yield from map(_table, effect_tables(study))
    if study.paper:
        yield "<h2>As the paper defines it</h2>"
        yield _list(study.paper_findings)
        for regression in study.paper.regressions:
            yield _figure(
                qq_plot(regression.residuals), f"Q-Q plot of the residuals, {sample_name(regression)}."
            )
        yield from map(_table, paper_tables(study.paper))


def _list(sentences: list[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(sentence)}</li>' for sentence in sentences)}</ul>"


def _figure(chart: Chart, caption: str) -> str:
    text, drawing = escape(caption), escape(msgspec.json.encode(chart).decode())
    plot = f'<div role="img" aria-label="{text}" data-chart="{drawing}"></div>'
    return f"<figure>{plot}<figcaption>{text}</figcaption></figure>"


def _row(tag: str, cells: Sequence[object]) -> str:
    texts = ("–" if cell is None else escape(str(cell)) for cell in cells)
    return f"<tr>{''.join(f'<{tag}>{text}</{tag}>' for text in texts)}</tr>"


def _table(table: Table) -> str:
    rows = "\n".join([_row("th", table.columns), *(_row("td", row) for row in table.rows)])
    caption = f"<caption>{escape(table.title)}</caption>"
    return f'<div class="wide" tabindex="0"><table>{caption}\n{rows}</table></div>'


def write_report(path: Path, study: Study, people: Sequence[Person]) -> None:
    try:
        path.write_text(render_report(study, people), encoding="utf-8")
    except OSError as error:
        raise WayfoldError(f"cannot write {path}: {error.strerror}") from None
