"""What an operator can set. Each setting is a flag and a DENIABLE_ variable of the same name."""

import argparse
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from deniable_server import defaults
from deniable_server.store import StoreSettings
from deniable_shared.errors import DeniableError


@dataclass(frozen=True)
class Settings(StoreSettings):
    schemas: tuple[str, ...] = ()
    dev: bool = False
    host: str = defaults.HOST
    port: int = defaults.PORT
    workers: int = 1
    base_path: str = ""
    rate_limit: int = 20_000
    address_limit: int = 1000
    accept_lost_reports: bool = False
    mixer: str | None = None
    mixer_token: str | None = field(default=None, repr=False)
    data_dir: Path = Path(defaults.DATA_DIR)
    gateway_keys: Path | None = None
    read_token: str | None = field(default=None, repr=False)
    bulk_token: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.retention_days and self.retention_days < (late_days := self.late_days or 30):
            raise DeniableError(
                f"--retention-days {self.retention_days} would delete windows that still take "
                f"reports; lower --late-days from {late_days} to match"
            )
        if self.read_token and self.read_token == self.bulk_token:
            raise DeniableError("DENIABLE_BULK_TOKEN must differ from DENIABLE_READ_TOKEN")

    @property
    def daily_batches(self) -> int:
        """One address's limit in each worker, or 0 for none."""
        return 0 if self.dev else -(-self.address_limit // self.workers)

    @property
    def key_file(self) -> Path:
        return self.gateway_keys or self.data_dir / defaults.GATEWAY_KEYS_FILE


def _whole(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (re.fullmatch("[0-9]{1,12}", text) and low <= int(text) <= high):
            raise ValueError(f"must be a whole number from {low} to {high}, not '{text}'")
        return int(text)

    return parse


def _matching(pattern: str, expected: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"must be {expected}")
        return text

    return parse


def _switch(text: str) -> bool:
    if text.lower() not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise ValueError(f"must be 1 or 0, not '{text}'")
    return text.lower() in ("1", "true", "yes", "on")


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))


def _base_path(text: str) -> str:
    inner = _matching(r"[\w.~/-]*", "a path such as /telemetry")(text).strip("/")
    return inner and f"/{inner}"


class _Option(NamedTuple):
    parse: Callable[[str], Any]
    metavar: str
    help: str


OPTIONS = {
    "dev": _Option(_switch, "", "ask for no token, and answer this machine only"),
    "host": _Option(str, "ADDRESS", "the address to listen on"),
    "port": _Option(_whole(1, 65_535), "PORT", "the port to listen on"),
    "workers": _Option(_whole(1, 256), "N", "worker processes"),
    "base_path": _Option(_base_path, "PATH", "serve under this path"),
    "rate_limit": _Option(_whole(1, 10**9), "N", "device batches a second, for each worker"),
    "address_limit": _Option(_whole(0, 10**9), "N", "batches a day from one address; 0 for any"),
    "accept_lost_reports": _Option(_switch, "", "serve on a Redis that can lose what it confirmed"),
    "mixer": _Option(_matching(r"https?://\S+", "a mixer's URL"), "URL", "fetch shuffles from it"),
    "data_dir": _Option(_path, "DIR", "holds the embedded Redis's files"),
    "gateway_keys": _Option(_path, "FILE", "the gateway's private keys (default: in --data-dir)"),
    "redis": _Option(
        _matching(r"(rediss?|unix)://\S+", "a URL that starts with redis://, rediss:// or unix://"),
        "URL",
        "use this Redis or Redis Cluster, not the embedded one",
    ),
    "key_prefix": _Option(
        _matching(r"[\w.:/-]{1,64}", "up to 64 letters, digits and . : / - _"),
        "TEXT",
        "starts every Redis key",
    ),
    "shards": _Option(_whole(1, 1024), "N", "of a new store (default: 1, or 64 on a cluster)"),
    "replicas": _Option(_whole(0, 16), "N", "replicas that must hold a batch before its reply"),
    "late_days": _Option(
        _whole(1, 36_500),
        "DAYS",
        "how long an ended window takes reports (default: 30, and 120 for a month)",
    ),
    "retention_days": _Option(_whole(1, 36_500), "DAYS", "delete counts this old (default: never)"),
    "max_label_sets": _Option(_whole(1, 10**6), "N", "label combinations for each app and window"),
}
STORE_OPTIONS = ("data_dir", "redis", "key_prefix", "shards")
_token = _matching("[!-~]+", "printable ASCII, with no spaces")


_TOKENS = ("read_token", "bulk_token", "mixer_token")


def add_flags(
    parser: argparse.ArgumentParser, names: Iterable[str], usual: Settings | None = None
) -> None:
    parser.epilog = "Each flag is also a variable: --data-dir is DENIABLE_DATA_DIR."
    for name in names:
        option, default = OPTIONS[name], getattr(usual or Settings, name)
        if option.parse is _switch:
            parser.add_argument(_flag(name), action="store_const", const="1", help=option.help)
        else:
            summary = f"{option.help} (default: {default})" if default else option.help
            parser.add_argument(_flag(name), metavar=option.metavar, help=summary)


def read_settings(
    names: Iterable[str], flags: Mapping[str, Any] | None = None, usual: Settings | None = None
) -> Settings:
    """The named options and the tokens; a flag wins over its variable, and empty means unset."""
    flags = flags or {}
    # Tokens have no flags, because other users of a machine can read command lines.
    parsers: dict[str, Callable[[str], Any]] = dict.fromkeys(_TOKENS, _token)
    parsers.update({name: OPTIONS[name].parse for name in names})
    values: dict[str, Any] = {}
    for name, parse in parsers.items():
        variable = f"DENIABLE_{name.upper()}"
        source = _flag(name) if flags.get(name) else variable
        if text := flags.get(name) or os.environ.get(variable, "").strip():
            try:
                values[name] = parse(text)
            except ValueError as error:
                raise DeniableError(f"{source} {error}") from None
    listed = filter(None, os.environ.get("DENIABLE_SCHEMA", "").split(os.pathsep))
    return replace(usual or Settings(), schemas=tuple(flags.get("schemas") or listed), **values)


def export_settings(settings: Settings) -> None:
    """Into this process's environment, for its workers to read back."""
    for name in (*OPTIONS, *_TOKENS):
        value = getattr(settings, name)
        os.environ[f"DENIABLE_{name.upper()}"] = "" if value is None else str(value)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
