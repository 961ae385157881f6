"""What a running client works with: its manifest, and its URL and labels checked."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from deniable import files, process
from deniable.files import StateFiles
from deniable.host.arguments import Arguments
from deniable.upload import MIXED, SEALED
from deniable_shared import label_values
from deniable_shared.core.collect import Labels
from deniable_shared.core.manifest import VERSION, Manifest
from deniable_shared.core.plain import to_text, unwrap
from deniable_shared.errors import DeniableError, UnusableValue, suggest

if TYPE_CHECKING:
    from deniable_shared.ohttp.keys import KeyConfig


class Settings(NamedTuple):
    manifest: Manifest
    url: str
    # What the ledger files reports under. A batch that went both sealed and in the clear would
    # link the two, so no client sees another way's.
    to: str
    gateway_key: KeyConfig | None
    files: StateFiles
    uncached: bytes | None  # what to write to the manifest's cache

    @classmethod
    def of(cls, arguments: Arguments) -> Settings:
        cached = _read_cache(arguments)
        stored = cached or compiled(arguments.schema)
        manifest, key = Manifest(stored), check_gateway_key(arguments.gateway_key)
        if manifest.mixer and arguments.rehearsal:
            key = None
        elif manifest.mixer and key is None:
            raise DeniableError("a schema with a mixer needs a gateway_key to seal its answers to")
        way = "" if key is None else MIXED if manifest.mixer else SEALED
        url = check_url(arguments.url, is_relay=way == SEALED)
        if arguments.rehearsal and not _is_loopback(url):
            raise DeniableError(
                "rehearsal=True ignores the budget, so it needs a loopback URL "
                "such as http://127.0.0.1:8470"
            )
        folder = process.temporary_folder() if arguments.rehearsal else arguments.state_folder
        uncached = None
        if not cached and arguments.schema_file:
            content = json.dumps(stored).encode()
            uncached = _cache_digest(arguments, content) + b"\n" + content
        return cls(manifest, url, way + url, key, StateFiles(folder, manifest.app), uncached)

    def write_cache(self) -> None:
        """Later runs then load no TOML parser and no calibration."""
        if self.uncached:
            files.replace(self.files.manifest, self.uncached)


def _read_cache(arguments: Arguments) -> Any:
    if arguments.schema_file and (app := arguments.schema_file.plain_app_name()):
        cache = files.read(StateFiles(arguments.state_folder, app).manifest)
        digest, _, content = cache.partition(b"\n")
        if digest == _cache_digest(arguments, content):
            return json.loads(content)
    return None


def _cache_digest(arguments: Arguments, content: bytes) -> bytes:
    """It tells an edited schema, and also a damaged cache, whose odds could be any."""
    schema = arguments.schema.read_bytes()
    return sha256(b"%d %d " % (VERSION, len(schema)) + schema + content).hexdigest().encode()


def compiled(schema: Any) -> dict[str, Any]:
    """The manifest of a path, a package resource or a `Schema`."""
    loader = process.load("deniable_shared.schema").Schema
    with process.NoFork(2.0):  # the compiler imports as it goes
        return dict((schema if isinstance(schema, loader) else loader.load(schema)).manifest())


def check_gateway_key(text: Any) -> KeyConfig | None:
    """Only None means no key: an empty variable must not send reports in the clear."""
    if text is None:
        return None
    key: KeyConfig = process.load("deniable_shared.ohttp.keys").KeyConfig.from_text(text)
    return key


def check_url(url: Any, *, is_relay: bool) -> str:
    """A server's base URL, or a relay's as it is. No message quotes it: it may hold a password."""
    with suppress(AttributeError, ValueError):
        parts = urlsplit(url.strip())
        has_host = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if has_host and not (parts.username or parts.password or parts.fragment):
            if is_relay:
                return str(url.strip())
            if not parts.query:
                return str(parts.geturl()).rstrip("/").removesuffix("/v1/reports")
    raise DeniableError(
        "the URL must look like https://telemetry.example.com, with no user name or query"
    )


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return bool(process.load("ipaddress").ip_address(host).is_loopback)
    except ValueError:
        return host == "localhost"


def updated_labels(
    manifest: Manifest,
    labels: Labels,
    changes: Mapping[str, Any],
    on_error: Callable[[Exception], None],
) -> Labels:
    """A new dict, since gathered values hold on to the old one. None removes a label."""
    updated = dict(labels)
    for name, value in changes.items():
        if name not in manifest.labels:
            hint = suggest(str(name), manifest.labels)
            on_error(DeniableError(f"app '{manifest.app}' has no label '{name}'; {hint}"))
        elif value is None:
            updated.pop(name, None)
        else:
            text = _label_text(value)
            is_allowed = label_values.allows(manifest.labels[name], text)
            updated[name] = text if is_allowed else label_values.OTHER
    return updated


def _label_text(value: Any) -> str:
    value = unwrap(value)
    try:
        return to_text(value) if isinstance(value, (str, int)) else str(value)
    except UnusableValue:
        return ""
