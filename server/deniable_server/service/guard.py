"""What stands before every Flask route: a token is asked for, and reads wait their turn."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from flask import Flask, Response, g, request

from deniable_server.service.access import Access
from deniable_server.service.api_error import ApiError
from deniable_server.tally import check_reader

FORM_BYTES = 64 * 1024
RUNNING = 2
WAITING = 14
_WAIT_SECONDS = 30
_OPEN_ENDPOINTS = ("monitoring.healthz", "monitoring.livez", "dashboard.asset")
# These read no counts, so they need not wait behind queries that do.
_LIGHT_ENDPOINTS = (
    *("query.openapi", "query.apps", "query.metrics", "query.schemas", "monitoring.metrics"),
    *("dashboard.home", "dashboard.ingest", "dashboard.sign_in"),
)


class QueryGate:
    """Bounds the threads and the memory that reads can hold."""

    def __init__(self) -> None:
        self._admitted = threading.BoundedSemaphore(RUNNING + WAITING)
        self._running = threading.BoundedSemaphore(RUNNING)

    @contextmanager
    def turn(self) -> Iterator[None]:
        with ExitStack() as held:
            for semaphore, seconds in ((self._admitted, 0), (self._running, _WAIT_SECONDS)):
                if not semaphore.acquire(timeout=seconds):
                    message = "too many queries are running; ask again shortly"
                    raise ApiError(503, "too_many_queries", message)
                held.callback(semaphore.release)
            check_reader()
            yield


def guard(app: Flask, access: Access) -> None:
    """Deny by default, so that a route added later is private until it says otherwise."""
    gate = QueryGate()
    app.config["MAX_CONTENT_LENGTH"] = FORM_BYTES

    @app.before_request
    def admit() -> None:
        if request.endpoint in _OPEN_ENDPOINTS or request.routing_exception:
            return
        if not access.identify():
            if "dashboard" not in request.blueprints:  # which sends its visitors to sign in
                raise access.read_refusal()
        elif request.endpoint not in _LIGHT_ENDPOINTS and request.method in ("GET", "HEAD"):
            g.turn = ExitStack()
            g.turn.enter_context(gate.turn())

    @app.after_request
    def finish(response: Response) -> Response:
        response.headers.setdefault("Cache-Control", "no-store")
        response.headers.setdefault("X-Content-Type-Options", "nosniff")
        if response.is_streamed and (turn := g.pop("turn", None)):
            response.response = _within(turn, response.response)
            response.call_on_close(turn.close)
        return response

    @app.teardown_request
    def end_turn(_: BaseException | None) -> None:
        if turn := g.pop("turn", None):
            turn.close()


def _within(turn: ExitStack, pieces: Iterable[Any]) -> Iterator[Any]:
    with turn:
        yield from pieces
