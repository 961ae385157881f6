"""The site's pages and CSV files, as text by path."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from deniable_server.query.estimate_types import PARTS
from deniable_server.query.flat import FlatMetric, Rows, query_rows
from deniable_server.query.merging import MergeRules, differences
from deniable_server.query.replies import Group
from deniable_server.text import reply_text
from deniable_server.text.metric_wording import estimate_text
from deniable_server.text.statement import statement
from deniable_server.text.tables import printable
from deniable_server.tools.publish import audience, charts
from deniable_server.tools.publish.count_noise import EPSILON
from deniable_server.tools.publish.figures import Figure, Months, Policy, mean_devices
from deniable_shared.definition import Definition
from deniable_shared.metric_types import TYPES
from deniable_shared.schema import Schema


class Series(NamedTuple):
    """The months of definitions that merge. `change` says how the newest meaning differs."""

    definition: Definition
    description: str
    change: str
    figures: Mapping[str, Figure]


class MetricPage(NamedTuple):
    name: str
    stem: str  # of its files' paths
    series: Sequence[Series]
    withheld: Sequence[str]
    parts: Sequence[str]


def site_files(
    schemas: Sequence[Schema], metrics: Mapping[str, Months], policy: Policy
) -> dict[str, str]:
    rules = MergeRules(schemas)
    pages = [_page(schemas, rules, name, months) for name, months in metrics.items()]
    render = _renderer(app=schemas[-1].app, policy=policy, today=datetime.now(UTC).date())
    statements = [statement(schema) for schema in _in_use(schemas, metrics)]
    files = {
        "index.html": render("index.html", root="", pages=pages),
        "privacy.html": render("privacy.html", root="", statements=statements),
        "estimates.csv": _csv(list(metrics.values()), "estimates"),
    }
    for page in pages:
        files[f"{page.stem}.html"] = render("metric.html", root="../", page=page)
        for part in page.parts:
            if page.series[0].definition.is_presence:
                text = _plain_csv(audience.csv_rows(dict(page.series[0].figures), part))
            else:
                text = _csv([metrics[page.name]], part)
            files[f"{page.stem}.{part}.csv"] = text
    return files


def _page(schemas: Sequence[Schema], rules: MergeRules, name: str, months: Months) -> MetricPage:
    descriptions = {
        schema.definition(name).id: schema.entries[name].description
        for schema in schemas
        if name in schema.entries
    }
    families = rules.families(name)
    series: list[Series] = []
    for family in families:
        ids = {each.id.hex() for each in family}
        figures = {
            month: figure
            for month, each in months.items()
            for figure in each
            if figure["definitions"][0] in ids
        }
        if figures or not series:
            change = "; ".join(differences(family[0], families[0][0]))
            series.append(Series(family[0], descriptions[family[0].id], change, figures))
    sections = [figure["section"] for figures in months.values() for figure in figures]
    parts = [part for part in PARTS if any(part in section for section in sections)]
    return MetricPage(
        name,
        f"metrics/{quote(name, safe='')}",
        series,
        withheld=[month for month, figures in months.items() if not figures],
        parts=audience.PARTS if series[0].definition.is_presence else parts,
    )


def _in_use(schemas: Sequence[Schema], metrics: Mapping[str, Months]) -> Iterator[Schema]:
    """The newest schema, then as few older ones as cover every definition that is published."""
    uncovered = {
        each
        for months in metrics.values()
        for figures in months.values()
        for figure in figures
        for each in figure["definitions"]
    }
    for schema in reversed(schemas):
        ids = {metric.definition.id.hex() for metric in schema.entries.values()}
        if schema is schemas[-1] or ids & uncovered:
            yield schema
        uncovered -= ids


def _csv(metrics: Sequence[Months], part: str) -> str:
    flat = []
    for months in metrics:
        for month, figures in months.items():
            for figure in figures:
                key = {"month": month, "definition": figure["definitions"][0]}
                group: Group = {"key": key, **figure["section"]}
                flat.append(FlatMetric(figure["metric"], figure["type"], [group]))
    return _plain_csv(query_rows(flat, ("month", "definition"), (part,)))


def _plain_csv(rows: Rows) -> str:
    """Devices choose some of the text, and a control character could hide or reorder a row."""
    records = (
        {key: printable(cell) if isinstance(cell, str) else cell for key, cell in record.items()}
        for record in rows.records
    )
    return Rows([each for each in rows.columns if each != "count"], records).csv()


def _renderer(**shared: Any) -> Callable[..., str]:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        shared,
        charts=charts,
        reply_text=reply_text,
        estimate_text=estimate_text,
        TYPES=TYPES,
        audience=audience,
        mean_devices=mean_devices,
        count_epsilon=EPSILON,
    )
    environment.filters.update(printable=printable, month=charts.month_text)
    return lambda template, **values: environment.get_template(template).render(values)
