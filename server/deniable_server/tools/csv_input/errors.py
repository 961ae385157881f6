"""The error for a file that cannot be read in exactly one way."""

from deniable_shared.errors import DeniableError


class CsvError(DeniableError):
    def __init__(self, file: str, line: int | None, problem: str) -> None:
        super().__init__(f"{file}, line {line}: {problem}" if line else f"{file}: {problem}")


class NoHeader(CsvError):
    """No line holds any of the names that were wanted."""


def quoted(text: str) -> str:
    """A file's text, made short and safe for a terminal."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
