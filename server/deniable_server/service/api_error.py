"""The error that every route answers with, and what the lower layers' errors become."""

from typing import Any

from deniable_server.query.errors import NotFound, QueryError
from deniable_server.store import StoreUnavailable
from deniable_shared.errors import DeniableError

Headers = list[tuple[str, str]]

RETRY_AFTER_SECONDS = 5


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
    return ApiError(500, "internal", "the aggregator failed; its log has the cause")


def error_body(error: ApiError) -> dict[str, Any]:
    return {"error": {"code": error.code, "message": str(error)}}


def error_headers(error: ApiError) -> Headers:
    if error.status in (429, 503):
        return [("Retry-After", str(error.retry_after))]
    return [("WWW-Authenticate", "Bearer")] if error.status == 401 else []
