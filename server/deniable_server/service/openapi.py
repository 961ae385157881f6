"""The OpenAPI document of the query routes. Its schemas come from the types of the replies."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple, TypedDict, get_args, get_type_hints, is_typeddict

from msgspec.json import schema_components

from deniable_server.query.estimate_types import PARTS
from deniable_server.query.flat import Row
from deniable_server.query.parameters import (
    APP_PARAMETERS,
    AUDIENCES,
    COMPARE_PARAMETERS,
    DEFAULT_CONFIDENCE,
    FORMATS,
    HIGHEST_CONFIDENCE,
    LOOKS,
    LOWEST_CONFIDENCE,
    QUERY_PARAMETERS,
    TIME_GROUPS,
)
from deniable_server.query.replies import (
    AppEstimates,
    Apps,
    Comparison,
    Listing,
    Manifests,
    QueryReply,
)

Json = dict[str, Any]


class Problem(TypedDict):
    code: str
    message: str


class Error(TypedDict):
    """400 names a bad parameter, 401 asks for the token, 404 gives the nearest name, and 503 asks
    for a retry.
    """

    error: Problem


class _Route(NamedTuple):
    operation: str
    summary: str
    reply: Any
    parameters: tuple[str, ...] = ()


_APP = "/v1/apps/{app}"
_ROUTES = {
    "/v1/apps": _Route("listApps", "The registered apps", Apps),
    _APP: _Route("getApp", "An app's labels and metrics", Listing),
    _APP + "/metrics": _Route("listMetrics", "An app's labels and metrics", Listing),
    _APP + "/schemas": _Route("listSchemas", "An app's schemas", Manifests),
    _APP + "/estimates": _Route(
        "queryApp", "Every metric's estimates", AppEstimates, APP_PARAMETERS
    ),
    _APP + "/metrics/{name}": _Route("query", "A metric's estimates", QueryReply, QUERY_PARAMETERS),
    _APP + "/metrics/{name}/compare": _Route(
        "compare", "The difference b - a", Comparison, COMPARE_PARAMETERS
    ),
    "/v1/openapi.json": _Route("getOpenApi", "This document", Json),
}

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_SIDE = ("`label.NAME:VALUE`, or a range `FROM/TO`. Repeat it to combine them.", _TEXTS)
_PARAMETERS: dict[str, tuple[str, Mapping[str, Any]]] = {
    "from": ("The first window's start: an ISO date or time, or -7d and the like.", _TEXT),
    "to": ("The last window's start, likewise. Both ends are included.", _TEXT),
    "confidence": (
        "Of the intervals and tests.",
        {
            "type": "number",
            "minimum": LOWEST_CONFIDENCE,
            "maximum": HIGHEST_CONFIDENCE,
            "default": DEFAULT_CONFIDENCE,
        },
    ),
    "definition": ("Read only these definition ids.", _TEXTS),
    "candidate": ("For a string metric, estimate these instead of the frequent ones.", _TEXTS),
    "format": (
        "`rows` and `csv` have one row for each group and estimate.",
        {**_TEXT, "enum": FORMATS, "default": FORMATS[0]},
    ),
    "by": (f"Group by `label.NAME`, or by one of: {', '.join(TIME_GROUPS)}.", _TEXTS),
    "part": (
        "What `rows` and `csv` hold; the estimates by default.",
        {"type": "array", "items": {**_TEXT, "enum": PARTS}},
    ),
    "only": ("For a crosstab, the side whose shares to estimate.", _TEXT),
    "given": ("For a crosstab, `SIDE:VALUE`: the other side's shares among those devices.", _TEXT),
    "looks": (
        "With `any`, the differences hold however often they are read.",
        {**_TEXT, "enum": LOOKS, "default": LOOKS[0]},
    ),
    "audience": (
        "With `public`, the reply holds only what `deniable publish` may use.",
        {**_TEXT, "enum": AUDIENCES, "default": AUDIENCES[0]},
    ),
    "a": _SIDE,
    "b": _SIDE,
}
_LABELS = {
    "name": "labels",
    "in": "query",
    "description": "Filters, each sent as `label.NAME=VALUE`. Repeat one to allow several values.",
    "schema": {
        "type": "object",
        "propertyNames": {"pattern": r"^label\."},
        "additionalProperties": _TEXT,
    },
    "style": "form",
    "explode": True,
}


@cache
def openapi_document() -> Json:
    types = [Error, list[Row], *(route.reply for route in _ROUTES.values())]
    (error, rows, *replies), schemas = schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    for name, field, description in _descriptions(types):
        schemas[name]["properties"][field]["description"] = description
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Deniable queries",
            "version": "1",
            "description": "Debiased estimates from locally private reports. "
            "Later releases may add fields.",
        },
        "servers": [{"url": ".."}],
        "security": [{"readToken": []}],
        "paths": {
            path: {"get": _operation(path, route, reply, rows, error)}
            for (path, route), reply in zip(_ROUTES.items(), replies, strict=True)
        },
        "components": {
            "securitySchemes": {"readToken": {"type": "http", "scheme": "bearer"}},
            "schemas": schemas,
        },
    }


def _operation(path: str, route: _Route, reply: Json, rows: Json, error: Json) -> Json:
    content = {"application/json": {"schema": reply}}
    if "format" in route.parameters:
        content = {
            "application/json": {"schema": {"oneOf": [reply, rows]}},
            "text/csv": {"schema": _TEXT},
        }
    return {
        "operationId": route.operation,
        "summary": route.summary,
        "parameters": list(_parameters(path, route.parameters)),
        "responses": {
            "200": {"description": route.summary, "content": content},
            "default": {
                "description": "An error",
                "content": {"application/json": {"schema": error}},
            },
        },
    }


def _parameters(path: str, names: tuple[str, ...]) -> Iterator[Json]:
    for name in ("app", "name"):
        if f"{{{name}}}" in path:
            yield {"name": name, "in": "path", "required": True, "schema": _TEXT}
    for name in names:
        description, schema = _PARAMETERS[name]
        yield {
            "name": name,
            "in": "query",
            "required": _PARAMETERS[name] is _SIDE,
            "description": description,
            "schema": schema,
        }
    if names:
        yield _LABELS


def _descriptions(types: Iterable[Any]) -> Iterator[tuple[str, str, str]]:
    """Type, field and text of each `Annotated[..., "text"]`.

    msgspec reads only its own annotations, which a module that works without it cannot use.
    """
    for each in types:
        if not is_typeddict(each):
            yield from _descriptions(get_args(each))
            continue
        hints = get_type_hints(each, include_extras=True)
        for field, hint in hints.items():
            for annotated in (hint, *get_args(hint)):
                for text in getattr(annotated, "__metadata__", ()):
                    yield each.__name__, field, text
        yield from _descriptions(hints.values())
