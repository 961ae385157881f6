"""The SDK's public face, and the one guard that keeps its errors from the host."""

from __future__ import annotations

import sys

from deniable import limits, process
from deniable.host.arguments import Arguments, check_timeout
from deniable.host.idle import IdleDevice, start_device
from deniable.host.log import Log

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from importlib.resources.abc import Traversable
    from os import PathLike
    from typing import Any, Literal, Self, TypeVar

    from deniable.host.device import Device
    from deniable.statuses import BudgetStatus, PendingReport, SentReport
    from deniable_shared.schema import Schema

    _Result = TypeVar("_Result")


class Client:
    """Randomizes what an app records, within the device's budget, and sends it to `url`.

    Unless `strict`, nothing here raises: a mistake is logged once, and a client that cannot start
    is inert. Under `strict`, an error in the background thread is raised by the next `flush` or
    `close`. `clock` gives Unix seconds, and is also called from that thread.

    `answer` is the user's answer to consent, if the app stores it. With a `gateway_key`, `url` is
    a relay's or mixer's. A `rehearsal` sends every metric to a loopback `url`.
    Under CI the client is inert, unless it is `strict`, a rehearsal, or told to `count_automation`.
    """

    _device: Device | IdleDevice | None = None
    _closed = False

    def __init__(
        self,
        schema: Schema | str | PathLike[str] | Traversable,
        url: str,
        *,
        labels: Mapping[str, object] | None = None,
        state_dir: str | PathLike[str] | None = None,
        consent: Literal["opt-out", "opt-in"] = "opt-out",
        answer: bool | None = None,
        strict: bool = False,
        exit_timeout: float = limits.EXIT_TIMEOUT,
        clock: Callable[[], float] | None = None,
        gateway_key: str | None = None,
        rehearsal: bool = False,
        count_automation: bool = False,
    ) -> None:
        self._log = Log(strict)
        try:
            arguments = Arguments(
                schema,
                url,
                labels=labels,
                state_dir=state_dir,
                consent=consent,
                answer=answer,
                exit_timeout=exit_timeout,
                clock=clock,
                gateway_key=gateway_key,
                rehearsal=rehearsal,
                count_automation=count_automation or strict or rehearsal,
            )
            self._device = start_device(arguments, self._log)
        except Exception as error:
            if strict:
                raise
            # No value has been recorded yet, so any message is safe to log.
            self._log.warn(f"telemetry is off: {type(error).__name__}: {error}")

    def record(self, metric: str, value: Any) -> None:
        """Note a value. This never waits on the network."""
        try:
            if self._device and not self._closed:
                self._device.record(metric, value)
            else:
                self._log.debug("a record was skipped: the client is closed or could not start")
        except Exception as error:
            self._log.report(error)

    def flush(self, timeout: float = 5.0) -> bool:
        """Send what is due now; True when none remains. A run that answers only saves."""
        return not self._closed and self._guarded(
            lambda device: device.flush(check_timeout("timeout", timeout)), False
        )

    def set_labels(self, /, **labels: object) -> None:
        """Change these labels and keep the others. None removes one."""
        self._guarded(lambda device: device.set_labels(labels), None)

    def budget(self) -> BudgetStatus:
        """The epsilon spent and left. A client that cannot read its ledger has none left."""
        nothing: BudgetStatus = process.load("deniable.statuses").BudgetStatus(0.0, 0.0, 0.0)
        return self._guarded(lambda device: _awake(device).budget(), nothing)

    def history(self) -> list[SentReport]:
        """The reports in the latest batches that the server acknowledged, oldest first."""
        return self._guarded(lambda device: _awake(device).reports("history"), [])

    def pending(self) -> list[PendingReport]:
        """The reports that are paid for but not delivered: first queued, then still gathering."""
        return self._guarded(lambda device: _awake(device).reports("pending"), [])

    @property
    def enabled(self) -> bool | None:
        """The user's answer, or None if they never gave one. False if inert or DO_NOT_TRACK."""
        fallback: bool | None = False
        return self._guarded(lambda device: device.answer(), fallback)

    def enable(self) -> bool:
        """Store the user's yes. False if it could not be stored."""
        return self._store_answer(lambda device: device.enable())

    def disable(self) -> bool:
        """Store the user's no, and erase everything that has not been sent.

        False if it could not be stored. It then holds for this client, but not for later runs.
        """
        return self._store_answer(lambda device: device.disable())

    def close(self) -> None:
        """End the run: save, send what is due within `exit_timeout`, and stop. Exit does too."""
        if not self._closed:
            self._closed = True
            self._guarded(lambda device: device.close(), None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        # By then the exit has been handled, and modules and gevent's hub are being torn down.
        if self._device and not self._closed and not is_finalizing():
            self._device.close_in_background()

    def _store_answer(self, store: Callable[[Device], None]) -> bool:
        def is_stored(device: Device | IdleDevice) -> bool:
            store(_awake(device))
            return True

        if self._device is None:
            self._log.warn("the user's answer was not stored: the client could not start")
        return self._guarded(is_stored, False)

    def _guarded(
        self, action: Callable[[Device | IdleDevice], _Result], fallback: _Result
    ) -> _Result:
        try:
            return action(self._device) if self._device else fallback
        except Exception as error:
            self._log.report(error)
            return fallback


def _awake(device: Device | IdleDevice) -> Device:
    return device.wake() if isinstance(device, IdleDevice) else device
