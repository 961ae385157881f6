"""Errors whose messages are written for users. None of them ever holds a recorded value."""

from __future__ import annotations

from collections.abc import Iterable


class DeniableError(Exception):
    """A mistake that its message explains; the command line prints it with no traceback."""


class SchemaError(DeniableError, ValueError):
    """A schema that cannot be used. The message names the file, the key and a remedy."""


class UnusableValue(DeniableError, ValueError):
    """A value that its metric cannot take. It counts as not recorded."""


class UnknownMetric(DeniableError, LookupError):
    """A metric name that the schema does not declare."""


class CalibrationError(DeniableError, ValueError):
    """A mechanism cannot be built for the requested size and epsilon."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Name the nearest known word, or list the choices when none is near."""
    import difflib  # only mistakes pay for this import

    choices = {choice.lower(): choice for choice in known}
    for nearest in difflib.get_close_matches(word.lower(), choices, n=1):
        return f"did you mean '{choices[nearest]}'?"
    if not choices:
        return "there are none"
    listed = ", ".join(list(choices.values())[:20])
    return f"choose from: {listed}{', ...' if len(choices) > 20 else ''}"
