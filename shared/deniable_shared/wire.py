"""The batch that `POST /v1/reports` carries."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Union

import msgpack

VERSION = 1
PATH = "/v1/reports"
CONTENT_TYPE = "application/msgpack"
BATCH_ID_BYTES = 16
DEFINITION_ID_BYTES = 8

# Metric name, definition id, and one report's cells or (in bulk) many as little-endian uint32.
Report = tuple[str, bytes, Union[Sequence[int], bytes]]


def encode_batch(
    app: str, batch_id: bytes, window: int, labels: Mapping[str, str], reports: Iterable[Report]
) -> bytes:
    """Labels and reports go in name order, so the bytes do not tell the order of recording."""
    batch = {
        "v": VERSION,
        "app": app,
        "id": batch_id,
        "window": window,
        "labels": dict(sorted(labels.items())),
        "reports": sorted(reports, key=lambda report: report[0]),
    }
    return msgpack.packb(batch)
