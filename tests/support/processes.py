"""Look at the processes that a test started. This reads /proc, so it needs Linux."""

import os
from pathlib import Path

import pytest


def _stat(pid):
    """The state, parent and so on of a process, or None if it has ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None
    return None if fields[0] == "Z" else fields


def is_running(pid):
    return _stat(pid) is not None


def children_of(pid):
    if not is_running(os.getpid()):
        pytest.skip("finding a server's processes needs /proc")
    found = [(int(name), _stat(name)) for name in os.listdir("/proc") if name.isdigit()]
    return [child for child, fields in found if fields and int(fields[1]) == pid]


def descendants_of(pid):
    return [each for child in children_of(pid) for each in (child, *descendants_of(child))]


def workers_of(aggregator):
    return [pid for pid in children_of(aggregator.process.pid) if not _is_assistant(pid)]


def keeper_of(aggregator):
    return int(_stat(redis_of(aggregator))[1])


def redis_of(aggregator):
    return int((aggregator.data_dir / "redis.pid").read_text())


def _is_assistant(pid):
    command = Path(f"/proc/{pid}/cmdline").read_bytes()
    return b"keeper.py" in command or b"resource_tracker" in command


def resident_bytes(pid):
    return int(_stat(pid)[21]) * os.sysconf("SC_PAGE_SIZE")


def peak_bytes(pid):
    """The most memory that the process has held."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


def cpu_seconds(pid):
    return sum(map(int, _stat(pid)[11:13])) / os.sysconf("SC_CLK_TCK")
