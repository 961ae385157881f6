"""Binary HTTP (RFC 9292). Both framings are read, and the known-length one is written."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from deniable_shared.ohttp import BadMessage

SMALLEST_SIZE = 1024
# These keep the cost of parsing near that of decrypting.
MAX_FIELDS, MAX_CHUNKS, MAX_INFORMATIONAL = 64, 1024, 8
_REQUEST, _RESPONSE, _INDETERMINATE = 0, 1, 2
# The gateway has one target, but other parsers want a whole URL.
_ORIGIN = ("https", "aggregator.invalid")


class Request(NamedTuple):
    """Header names are in lower case. `path` includes any query."""

    method: str
    path: str
    headers: Mapping[str, str]
    body: bytes

    def to_bytes(self) -> bytes:
        control = b"".join(map(_text, (self.method, *_ORIGIN, self.path)))
        return _padded(_number(_REQUEST) + control, self.headers, self.body)

    @classmethod
    def from_bytes(cls, data: bytes) -> Request:
        reader = _Reader.of_message(data, _REQUEST)
        method, _, _, path = (reader.text() for _ in range(4))
        return cls(method, path, *reader.rest())


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    def to_bytes(self) -> bytes:
        return _padded(_number(_RESPONSE) + _number(self.status), self.headers, self.body)

    @classmethod
    def from_bytes(cls, data: bytes) -> Response:
        reader = _Reader.of_message(data, _RESPONSE)
        for _ in range(MAX_INFORMATIONAL):
            status = reader.number()
            if 200 <= status < 600:
                return cls(status, *reader.rest())
            if not 100 <= status < 200:
                break
            reader.fields()
        raise _malformed("it has no final status")


def padded_size(length: int) -> int:
    """Sizes grow fourfold, so that a relay can tell little from them."""
    size = SMALLEST_SIZE
    while size < length:
        size *= 4
    return size


def _padded(start: bytes, headers: Mapping[str, str], body: bytes) -> bytes:
    fields = b"".join(_text(name.lower()) + _text(value) for name, value in headers.items())
    message = start + _counted(fields) + _counted(body) + _counted(b"")
    return message.ljust(padded_size(len(message)), b"\0")


def _number(value: int) -> bytes:
    """The first two bits give the length: 1, 2, 4 or 8 bytes."""
    if value < 1 << 6:
        return value.to_bytes(1, "big")
    power = 1 if value < 1 << 14 else 2 if value < 1 << 30 else 3
    return (value | power << (8 << power) - 2).to_bytes(1 << power, "big")


def _counted(data: bytes) -> bytes:
    return _number(len(data)) + data


def _text(text: str) -> bytes:
    return _counted(text.encode("latin-1"))


def _malformed(problem: str) -> BadMessage:
    return BadMessage(f"the message is not Binary HTTP: {problem}")


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data, self._at, self._has_lengths = data, 0, True

    @classmethod
    def of_message(cls, data: bytes, kind: int) -> _Reader:
        reader = cls(data)
        framing = reader.number()
        if framing not in (kind, kind + _INDETERMINATE):
            raise _malformed(f"it is not framed as a {'response' if kind else 'request'}")
        reader._has_lengths = framing == kind
        return reader

    def number(self) -> int:
        first = self._take(1)[0]
        if first < 1 << 6:
            return first
        return int.from_bytes(bytes([first & 0x3F]) + self._take((1 << (first >> 6)) - 1), "big")

    def text(self) -> str:
        return self._counted().decode("latin-1")

    def rest(self) -> tuple[dict[str, str], bytes]:
        """Headers and content. A message may stop before any section that would be empty."""
        headers = self.fields() if self._has_more() else {}
        body = b"".join(self._chunks()) if self._has_more() else b""
        if self._has_more():
            self.fields()
        if self._data.count(0, self._at) < len(self._data) - self._at:
            raise _malformed("its padding is not zeros")
        return headers, body

    def fields(self) -> dict[str, str]:
        section = _Reader(self._counted()) if self._has_lengths else self
        fields: dict[str, str] = {}
        for _ in range(MAX_FIELDS + 1):
            if self._has_lengths and not section._has_more():
                return fields
            if not (name := section.text().lower()):
                if self._has_lengths:
                    raise _malformed("a field has no name")
                return fields
            value = section.text()
            fields[name] = f"{fields[name]}, {value}" if name in fields else value
        raise _malformed(f"it has over {MAX_FIELDS} fields")

    def _chunks(self) -> Iterator[bytes]:
        for _ in range(MAX_CHUNKS + 1):
            yield (chunk := self._counted())
            if self._has_lengths or not chunk:
                return
        raise _malformed(f"it has over {MAX_CHUNKS:,} chunks")

    def _has_more(self) -> bool:
        return self._at < len(self._data)

    def _counted(self) -> bytes:
        return self._take(self.number())

    def _take(self, length: int) -> bytes:
        start, self._at = self._at, self._at + length
        if self._at > len(self._data):
            raise _malformed("it is cut short")
        return self._data[start : self._at]
