"""A study as one HTML page that needs nothing else: no script, font or image from anywhere."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from html import escape

from wayfold.core.lifestyle.people import Person
from wayfold.core.lifestyle.study import Study
from wayfold.stream_app.offline.lifestyle.charts import coefficient_plot, heat_map, qq_plot
from wayfold.stream_app.offline.lifestyle.tables import (
    Table,
    effect_tables,
    paper_tables,
    sample_name,
    user_table,
)

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Lifestyle report · wayfold</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1f2328; background: white; overflow-wrap: break-word;
       max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d0d7de }
figure { display: inline-block; margin: 1rem 0; max-width: 100%; vertical-align: top }
figcaption { color: #59636e; font-size: .9rem; width: 0; min-width: 100% }
img { max-width: 100% }
.wide { overflow-x: auto; margin: 1.5rem 0 }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums }
caption { text-align: left; font-weight: 600; padding-bottom: .3rem }
th, td { padding: .2rem .7rem; text-align: right; border-bottom: 1px solid #e6e9ed; white-space: nowrap }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
</style>
<h1>How well people keep their habits</h1>
<p>An hour scores the share of earlier days on which the person spent that hour in the same square kilometre
or so: 1 where they always are, 0 somewhere new. Hours with no data are left out. Each person is compared
with themselves, and a finding is called clear only after allowing for how many were tested.</p>"""


def render_report(study: Study, people: Sequence[Person]) -> str:
    return "\n".join([_HEAD, *_sections(study, people), "</html>\n"])


def _sections(study: Study, people: Sequence[Person]) -> Iterator[str]:
    yield "<h2>Findings</h2>"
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
    yield "<h2>Each user</h2>"
    yield _table(user_table(people))


def _list(sentences: list[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(sentence)}</li>' for sentence in sentences)}</ul>"


def _figure(svg: bytes, caption: str) -> str:
    image = f'<img alt="{escape(caption)}" src="data:image/svg+xml;base64,{b64encode(svg).decode()}">'
    return f"<figure>{image}<figcaption>{escape(caption)}</figcaption></figure>"


def _row(tag: str, cells: Sequence[object]) -> str:
    texts = ("–" if cell is None else escape(str(cell)) for cell in cells)
    return f"<tr>{''.join(f'<{tag}>{text}</{tag}>' for text in texts)}</tr>"


def _table(table: Table) -> str:
    rows = "\n".join([_row("th", table.columns), *(_row("td", row) for row in table.rows)])
    return f'<div class="wide"><table><caption>{escape(table.title)}</caption>\n{rows}</table></div>'
