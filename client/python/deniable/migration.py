"""Open a ledger of format 1, whose state was spread over tables, with or without the added ones."""

from __future__ import annotations

import json
import sqlite3
from typing import Any

import msgpack

from deniable.ledger import read_checked
from deniable_shared.core.budget import Book, State
from deniable_shared.manifest_upgrade import upgraded_entry, wait_days


def migrated(db: sqlite3.Connection) -> State:
    if db.execute("PRAGMA quick_check").fetchone() != ("ok",):
        raise sqlite3.DatabaseError
    tables = _tables(db)

    def rows(*names: str) -> list[Any]:
        present = [name for name in names if name in tables]
        return [
            row for name in present for row in db.execute(f"SELECT * FROM {name} ORDER BY rowid")
        ]

    account = json.loads(read_checked(db, "content", "account"))
    added: dict[str, Any] = {"first_run": [0, []], "windows": [], "spending": []}
    if "account_2" in tables:
        added = json.loads(read_checked(db, "content", "account_2"))
    ((answer, opt_outs),) = rows("consent")
    spent = _book(account["spending"])
    entries = [json.loads(content) for _, content in rows("definitions", "definitions_2")]
    return {
        "secret": account["secret"],
        "answer": None if answer is None else answer == 1,
        "opt_outs": opt_outs,
        "first_run": added["first_run"],
        "asked": account["runs"],
        "spent": spent,
        "drawn": _book(added["spending"]),
        "draws": _draws(spent, added["windows"]),
        "definitions": {entry["id"]: upgraded_entry(entry) for entry in entries},
        "open": [_open_report(*row) for row in rows("kept", "kept_2")],
        "outbox": [_queued(*row) for row in rows("outbox")],
        "history": [_batch(to, body) | {"at": at} for to, at, body in rows("history")],
        "spooled": [name for (name,) in rows("spooled")],
    }


def drop_old_tables(db: sqlite3.Connection) -> None:
    for table in _tables(db):
        db.execute(f"DROP TABLE {table}")


def _tables(db: sqlite3.Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]


def _book(spending: list[Any]) -> Book:
    return [
        [start, end, share, {" ".join(cost): count for count, *cost in reports}]
        for start, end, share, reports in spending
    ]


def _draws(spent: Book, drawn_windows: list[list[int]]) -> list[list[Any]]:
    """A draw was also entered in the main book, over its window alone."""
    return [
        [start, end, cost]
        for start, end, _, reports in spent
        if any(low <= start < high for low, high in drawn_windows)
        for cost, count in reports.items()
        for _ in range(count)
    ]


def _open_report(metric: str, start: int, stop: int, to: str, *rest: Any) -> dict[str, Any]:
    definition, _, labels, gathered, *run = rest
    report = {"metric": metric, "id": definition.hex(), "start": start, "stop": stop, "to": to}
    report |= {"labels": json.loads(labels), "gathered": gathered and json.loads(gathered)}
    return report | {"due": stop, "run": run[0] if run else None, "cells": None, "pool": None}


def _batch(to: str, body: bytes) -> dict[str, Any]:
    batch = msgpack.unpackb(body)
    reports = [
        [name, definition.hex(), cells, None] for name, definition, cells in batch["reports"]
    ]
    return {"to": to, "start": batch["window"], "labels": batch["labels"], "reports": reports}


def _queued(batch_id: bytes, to: str, start: int, stop: int, body: bytes, *rest: Any) -> Any:
    _, due, tries, held_until, holds_all = rest
    days = wait_days("month" if stop - start > 604_800 else "day")
    return _batch(to, body) | {
        "id": batch_id.hex(),
        "stop": stop,
        "expires": stop + days * 86_400,
        "tries": tries,
        "due": held_until or due,
        "binds": "flush" if held_until else "timer",
        "holds_all": bool(holds_all),
    }
