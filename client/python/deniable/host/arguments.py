"""A client's arguments, checked as far as can be done without loading its schema."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Mapping

from deniable.host.log import is_set
from deniable_shared.errors import DeniableError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Each job there has a new ledger with a new budget. The last four do not set CI.
CI_VARIABLES = ("CI", "TF_BUILD", "JENKINS_URL", "TEAMCITY_VERSION", "CODEBUILD_BUILD_ID")
_LONGEST_TIMEOUT = 86_400.0


class Arguments:
    def __init__(
        self,
        schema: Any,
        url: Any,
        *,
        labels: Any,
        state_dir: Any,
        consent: Any,
        answer: Any,
        exit_timeout: Any,
        clock: Any,
        gateway_key: Any,
        rehearsal: bool,
        count_automation: bool,
    ) -> None:
        self.schema_file = SchemaFile.read(schema)
        self.schema = self.schema_file or schema
        self.url, self.gateway_key, self.rehearsal = url, gateway_key, rehearsal
        self.labels = check_labels(labels)
        self.state_folder = state_folder(state_dir)
        self.opt_in, self.answer = check_opt_in(consent), check_answer(answer)
        is_robot = not count_automation and any(map(is_set, CI_VARIABLES))
        self.is_blocked = is_robot or is_set("DO_NOT_TRACK")
        self.exit_timeout = check_timeout("exit_timeout", exit_timeout)
        self.clock = check_clock(clock)


class SchemaFile:
    """A schema as it was when the client was made, to be loaded later if at all."""

    def __init__(self, name: str, content: bytes) -> None:
        self._name, self._content = name, content

    @classmethod
    def read(cls, source: Any) -> SchemaFile | None:
        """None for a `Schema`, and for whatever `Schema.load` has a better error for."""
        try:
            if isinstance(source, (str, os.PathLike)):
                with open(source, "rb") as file:
                    return cls(os.fspath(source), file.read())
            return cls(str(source), source.read_bytes())
        except (AttributeError, OSError):
            return None

    def __str__(self) -> str:
        return self._name

    def read_bytes(self) -> bytes:
        return self._content

    def plain_app_name(self) -> str | None:
        """The `app`, if it is spelt in the usual way. Loading a TOML parser takes too long."""
        for line in self._content.splitlines():
            key, _, value = line.partition(b"=")
            if key.strip() == b"app":
                _, name, *_ = [*value.replace(b"'", b'"').split(b'"'), b""]
                return name.decode() if name.translate(None, b"_-.").isalnum() else None
        return None


def check_labels(labels: Any) -> dict[str, Any]:
    if not isinstance(labels or {}, Mapping):
        raise DeniableError('labels must be a mapping, such as {"platform": "linux"}')
    return dict(labels or {})


def check_opt_in(consent: str) -> bool:
    if consent not in ("opt-in", "opt-out"):
        raise DeniableError(f'consent must be "opt-in" or "opt-out", not {consent!r}')
    return consent == "opt-in"


def check_answer(answer: Any) -> bool | None:
    """Text is refused, since "no" would count as true."""
    if answer not in (None, True, False):
        raise DeniableError(f"answer must be True, False or None, not {answer!r}")
    return None if answer is None else bool(answer)


def check_timeout(name: str, seconds: Any) -> float:
    if not isinstance(seconds, (int, float)) or not seconds >= 0:
        raise DeniableError(f"{name} must be a number of seconds, 0 or more")
    return min(seconds, _LONGEST_TIMEOUT)


def check_clock(clock: Any) -> Callable[[], float]:
    clock = time.time if clock is None else clock
    now = clock() if callable(clock) else None
    if not hasattr(now, "__float__") or not abs(float(now)) < 1e11:  # type: ignore[arg-type]
        raise DeniableError("clock must be a function that returns Unix seconds")
    return clock if type(now) in (int, float) else lambda: float(clock())


def state_folder(state_dir: str | os.PathLike[str] | None) -> str:
    """An absolute path, so that it outlasts a change of directory."""
    try:
        given = os.path.join(_user_state_dir(), "deniable") if state_dir is None else state_dir
        folder = os.path.expanduser(given)
        if folder.startswith("~"):
            raise OSError("the home folder is unknown")
        return folder if os.path.isabs(folder) else os.path.join(os.getcwd(), folder)
    except (TypeError, OSError) as error:
        raise DeniableError(f"no state folder ({error}); pass a path as state_dir") from None


def _user_state_dir() -> str:
    platform: str = sys.platform
    if platform == "win32":
        return os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    if platform == "darwin":
        return "~/Library/Application Support"
    configured = os.environ.get("XDG_STATE_HOME", "")
    return configured if os.path.isabs(configured) else "~/.local/state"
