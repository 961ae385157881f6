"""The route that takes batches in the clear."""

from wsgiref.types import WSGIEnvironment

from deniable_server.service.access import Access
from deniable_server.service.api_error import ApiError
from deniable_server.service.device_route import DeviceRoute, Respond, check_msgpack
from deniable_server.service.ingest import limits
from deniable_server.service.ingest.addresses import AddressLimit
from deniable_server.service.ingest.intake import Intake


class IngestRoute(DeviceRoute):
    def __init__(self, intake: Intake, access: Access, addresses: AddressLimit) -> None:
        super().__init__(intake)
        self._intake, self._access, self._addresses = intake, access, addresses

    def too_large(self) -> ApiError:
        return too_large()

    def _open(self, environ: WSGIEnvironment) -> int:
        check_msgpack(environ)
        return limits.BULK_BYTES if self._access.may_send_bulk(environ) else limits.DEVICE_BYTES

    def _answer(self, environ: WSGIEnvironment, body: bytes, respond: Respond) -> None:
        may_bulk = self._access.may_send_bulk(environ)
        # Under --dev anyone may send bulk, and that must not lift the limit for devices.
        if self._access.dev or not may_bulk:
            self._intake.rate.check()
            self._addresses.check(environ)
        self._intake.take(body, None if may_bulk else self._access.bulk_refusal, respond)


def too_large() -> ApiError:
    return ApiError(
        413,
        "too_large",
        f"a batch takes at most {limits.DEVICE_BYTES:,} bytes, "
        f"or {limits.BULK_BYTES:,} with the server's DENIABLE_BULK_TOKEN",
    )
