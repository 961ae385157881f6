"""The SDK's log. No message may hold a recorded value, so tracebacks are never logged."""

from __future__ import annotations

import os
import sys

from deniable import process
from deniable_shared.errors import DeniableError

_MOST_MESSAGES = 500


class Log:
    """Says each thing once, and only if a developer asked or the host configured logging."""

    def __init__(self, strict: bool) -> None:
        self.strict, self.debugging = strict, is_set("DENIABLE_DEBUG")
        self._said: set[str] = set()

    def report(self, error: Exception) -> None:
        """For an error that has a caller to be raised to."""
        if self.strict:
            raise error
        self.warn(describe(error))

    def warn(self, message: str) -> None:
        if message in self._said or len(self._said) >= _MOST_MESSAGES:
            return
        is_wanted = self.strict or self.debugging
        if not is_wanted and "logging" not in sys.modules:
            return
        try:
            logger = process.load("logging").getLogger("deniable")
            # With no handler, Python would print on the terminal of the app's user.
            if is_wanted or logger.hasHandlers():
                self._said.add(message)
                logger.warning("deniable: %s", message)
        except Exception:  # the host's handlers can raise
            return

    def debug(self, message: str) -> None:
        """For what is normal in the field, such as being offline or out of budget."""
        if self.debugging:
            self.warn(message)


def describe(error: Exception) -> str:
    """Only the SDK's own messages are known to be free of recorded values."""
    if isinstance(error, DeniableError):
        return str(error)
    return f"unexpected {type(error).__name__}; pass strict=True to see where"


def is_set(variable: str) -> bool:
    return os.environ.get(variable, "").strip().lower() not in ("", "0", "false", "no", "off")
