"""The error that every route answers with, and what the lower layers' errors become."""

import logging
import time
from typing import Any

from werkzeug.exceptions import HTTPException

from deniable_server.query.errors import NotFound, QueryError
from deniable_server.store import StoreUnavailable
from deniable_server.tally import ReadAbandoned
from deniable_shared.errors import DeniableError

Headers = list[tuple[str, str]]

RETRY_AFTER_SECONDS = 5
_LOG_EVERY_SECONDS = 10

log = logging.getLogger(__name__)


class ApiError(DeniableError):
    """Sent as {"error": {"code", "message"}} with this HTTP status.

    `app` is what a refused batch calls its app, and `field` the part of it that is at fault.
    """

    app, retry_after = "", RETRY_AFTER_SECONDS

    def __init__(self, status: int, code: str, message: str, field: str = "") -> None:
        super().__init__(message)
        self.status, self.code, self.field = status, code, field


EXPECTED_ERRORS = (ApiError, QueryError, StoreUnavailable)


def to_api_error(error: ApiError | QueryError | StoreUnavailable) -> ApiError:
    if isinstance(error, StoreUnavailable):
        return ApiError(503, "store_unavailable", str(error))
    if isinstance(error, QueryError):
        return ApiError(404 if isinstance(error, NotFound) else 400, error.code, str(error))
    return error


def internal_error() -> ApiError:
    return ApiError(500, "internal", "the server failed; its log has the cause")


def error_body(error: ApiError) -> dict[str, Any]:
    return {"error": {"code": error.code, "message": str(error)}}


def error_headers(error: ApiError) -> Headers:
    if error.status in (429, 503):
        return [("Retry-After", str(error.retry_after))]
    return [("WWW-Authenticate", "Bearer")] if error.status == 401 else []


class SenderErrors:
    """Senders are anonymous, so a failure's inner cause goes to the log alone."""

    def __init__(self) -> None:
        self._quiet_until = 0.0

    def of(self, failure: Exception) -> ApiError:
        if isinstance(failure, ApiError):
            return failure
        if not isinstance(failure, StoreUnavailable):
            log.error("ingest failed", exc_info=failure)
            return internal_error()
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _LOG_EVERY_SECONDS
            log.warning("answering batches with 503: %s", failure)
        return ApiError(503, "store_unavailable", "the batch may not be stored; send it again")


def flask_error(failure: Exception) -> tuple[ApiError, Headers]:
    """What a Flask route's failure is answered with."""
    headers = []
    if isinstance(failure, EXPECTED_ERRORS):
        error = to_api_error(failure)
    elif isinstance(failure, ReadAbandoned):
        error = ApiError(408, "abandoned", str(failure))
    elif isinstance(failure, HTTPException):
        code = failure.name.lower().replace(" ", "_")
        error = ApiError(failure.code or 500, code, failure.description or failure.name)
        headers = [header for header in failure.get_headers() if header[0] != "Content-Type"]
    else:
        log.error("a request failed", exc_info=failure)
        error = internal_error()
    return error, headers + error_headers(error)
