"""Do what `upload` decides. Only the background thread sends, and never inside a transaction."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from math import inf
from typing import Any

from deniable import limits, process, upload
from deniable.host.arguments import Arguments
from deniable.host.log import Log
from deniable.host.recorder import Recorder
from deniable.host.settings import Settings
from deniable.ledger import Ledger
from deniable.upload import Batch, Outcome, Reply
from deniable_shared.core.device import has_consent
from deniable_shared.errors import DeniableError

_NO_EXTRA = "gateway_key needs the relay extra, so nothing is sent; install deniable[relay]"


class Sender:
    def __init__(
        self, arguments: Arguments, settings: Settings, ledger: Ledger, recorder: Recorder, log: Log
    ) -> None:
        self._settings, self._ledger, self._recorder, self._log = settings, ledger, recorder, log
        self._clock, self._is_rehearsal = arguments.clock, arguments.rehearsal
        self._transport: Any = None
        self.in_flight = threading.Lock()
        self._unanswered: Batch | None = None  # the last one sent, unless that ended it

    def is_done(self, wait: float) -> bool:
        with self._ledger.transaction(wait, commit=False) as state:
            return bool(upload.decide(state, self._settings.to, self._clock(), "flush", {}) == inf)

    def send(self, urgency: str, deadline: float, is_wanted: Callable[[], bool] = bool) -> float:
        """One round. Returns the seconds until a batch may go, or inf if none is left."""
        tried: dict[str, Outcome] = {}
        while True:
            may_send = time.monotonic() < deadline and not is_wanted()
            with self._ledger.transaction(limits.LEDGER_WAIT, commit=may_send) as state:
                if not (self._recorder.has_consent and has_consent(state, self._recorder.run)):
                    return inf
                decision = upload.decide(state, self._settings.to, self._clock(), urgency, tried)
            if not isinstance(decision, dict):
                return float(decision)
            if not may_send:
                return 0.0
            tried[decision["id"]] = self._send(decision, deadline)

    def note_stall(self) -> None:
        if self._unanswered:
            with self._ledger.transaction(limits.RECORD_LEDGER_WAIT) as state:
                upload.settle(state, self._unanswered, None, self._clock(), stalled=True)

    def _send(self, batch: Batch, deadline: float) -> Outcome:
        transport, url = self._load_transport(), self._settings.url
        reply: Reply | None = None
        self._unanswered = batch
        try:
            with self.in_flight:
                timeout = min(deadline - time.monotonic(), limits.REQUEST_TIMEOUT)
                if self._recorder.has_consent and timeout > 0:
                    reply = transport.post(batch, timeout, self._clock())
        except process.load("deniable.host.transport").UntrustedServer:
            raise
        except Exception as error:  # sockets, TLS and http.client raise all sorts
            self._log.debug(f"sending to {url} failed, and will be retried: {error!r}")
        finally:
            with self._ledger.transaction(limits.LEDGER_WAIT) as state:
                upload.settle(state, batch, reply, self._clock(), stalled=False)
        outcome = upload.judge(reply, batch)
        if outcome in (Outcome.DELIVERED, Outcome.REFUSED):
            self._unanswered = None
        if reply and reply.is_key_unknown:
            self._log.warn("the gateway does not know this gateway_key, so batches wait")
        elif reply and outcome is not Outcome.DELIVERED:
            answer = f"{reply.status} {reply.content.get('error', '')!s:.300}"
            self._log.debug(f"{url} did not take a batch ({outcome.value}): {answer}")
        elif reply and reply.content.get("refused"):
            self._log.debug(f"{url} refused some reports: {reply.content['refused']!s:.300}")
        return outcome

    def _load_transport(self) -> Any:
        if self._transport is None:
            settings = self._settings
            try:
                with process.NoFork(limits.LEDGER_WAIT):
                    if settings.gateway_key:
                        from deniable.host.sealed_transport import sealed_transport

                        self._transport = sealed_transport(settings, direct=self._is_rehearsal)
                    else:
                        from deniable.host.transport import Transport

                        self._transport = Transport(settings, direct=self._is_rehearsal)
            except ImportError:
                raise DeniableError(_NO_EXTRA) from None
        return self._transport


def check_relay_extra() -> None:
    """Without loading it. With draws, the first batch that needs it may be months away."""
    with suppress(ImportError):
        if find_spec("pyhpke"):
            return
    raise DeniableError(_NO_EXTRA)
