"""The HTTP face of queries. Groups and rows are sent as they are estimated, to bound memory."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from flask import Blueprint, Response, request, stream_with_context

from deniable_server.query.answers import Answer, answer_app, answer_query, run_comparison
from deniable_server.query.app_schemas import AppSchemas
from deniable_server.query.download_name import download_name
from deniable_server.query.flat import Rows, check_parts, comparison_rows, query_rows
from deniable_server.query.parameters import (
    APP_PARAMETERS,
    COMPARE_PARAMETERS,
    QUERY_PARAMETERS,
    Parameters,
)
from deniable_server.service.openapi import openapi_document
from deniable_server.tally import TallySource

_CHUNK_BYTES = 64 * 1024
_encode = msgspec.json.Encoder(enc_hook=lambda scalar: scalar.item()).encode  # numpy's


def query_blueprint(source: TallySource) -> Blueprint:
    routes = Blueprint("query", __name__, url_prefix="/v1")

    @routes.get("/openapi.json")
    def openapi() -> Response:
        return _json(openapi_document())

    @routes.get("/apps")
    def apps() -> Response:
        return _json({"apps": [{"name": app} for app in sorted(source.apps())]})

    @routes.get("/apps/<app>")
    @routes.get("/apps/<app>/metrics")
    def metrics(app: str) -> Response:
        return _json(AppSchemas(source, app).listing())

    @routes.get("/apps/<app>/schemas")
    def schemas(app: str) -> Response:
        manifests = [schema.to_json() for schema in AppSchemas(source, app).schemas]
        return _json({"app": app, "schemas": manifests})

    @routes.get("/apps/<app>/estimates")
    def estimates(app: str) -> Response:
        parameters = Parameters(request.args.items(multi=True), APP_PARAMETERS)
        form, parts, query = parameters.format(), parameters.parts(), parameters.query()
        answers = answer_app(source, app, query)
        if form == "json":
            return _streamed(_app_json(app, answers))
        rows = query_rows([each.flat() for each in answers], query.by, parts)
        return _flat(rows, form, download_name(app, [query], parts))

    @routes.get("/apps/<app>/metrics/<name>")
    def metric(app: str, name: str) -> Response:
        parameters = Parameters(request.args.items(multi=True), QUERY_PARAMETERS)
        form, parts, query = parameters.format(), parameters.parts(), parameters.query()
        answer = answer_query(source, app, name, query)
        if form == "json":
            return _streamed(_answer_json(answer))
        check_parts(name, answer.total, parts)
        rows = query_rows([answer.flat()], query.by, parts)
        return _flat(rows, form, download_name(f"{app}-{name}", [query], parts))

    @routes.get("/apps/<app>/metrics/<name>/compare")
    def compare(app: str, name: str) -> Response:
        parameters = Parameters(request.args.items(multi=True), COMPARE_PARAMETERS)
        form, parts = parameters.format(), parameters.parts()
        sides = parameters.side("a"), parameters.side("b")
        reply = run_comparison(source, app, name, *sides)
        if form == "json":
            return _json(reply)
        check_parts(name, reply, parts)
        rows = comparison_rows(reply, parts)
        return _flat(rows, form, download_name(f"{app}-{name}", sides, parts))

    return routes


def _app_json(app: str, answers: Sequence[Answer]) -> Iterator[bytes]:
    yield b'{"app":%s,"metrics":{' % _encode(app)
    for position, answer in enumerate(answers):
        yield b"%s%s:" % (b"," if position else b"", _encode(answer.total["metric"]))
        yield from _answer_json(answer)
    yield b"}}"


def _answer_json(answer: Answer) -> Iterator[bytes]:
    yield _encode(answer.total).removesuffix(b"}")
    if answer.by:
        yield b',"groups":'
        yield from _array_json([group] for group in answer.groups())
    yield b"}"


def _array_json(chunks: Iterable[Sequence[Any]]) -> Iterator[bytes]:
    yield b"["
    for position, items in enumerate(chunks):
        yield (b"," if position else b"") + _encode(items)[1:-1]
    yield b"]"


def _flat(rows: Rows, form: str, file_name: str) -> Response:
    if form == "rows":
        return _streamed(_array_json(rows.chunks()))
    response = _streamed(map(str.encode, rows.csv_chunks()), "text/csv")
    response.headers["Content-Disposition"] = f'attachment; filename="{file_name}"'
    return response


def _json(content: Any) -> Response:
    return Response(_encode(content), mimetype="application/json")


def _streamed(pieces: Iterator[bytes], mimetype: str = "application/json") -> Response:
    """A short reply goes whole, with its length."""
    first = _next_chunk(pieces)
    if len(first) < _CHUNK_BYTES:
        return Response(first, mimetype=mimetype)

    def chunks() -> Iterator[bytes]:
        yield first
        while chunk := _next_chunk(pieces):
            yield chunk

    return Response(stream_with_context(chunks()), mimetype=mimetype)


def _next_chunk(pieces: Iterator[bytes]) -> bytes:
    chunk = bytearray()
    for piece in pieces:
        chunk += piece
        if len(chunk) >= _CHUNK_BYTES:
            break
    return bytes(chunk)
