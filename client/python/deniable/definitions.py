"""The definitions that reports were paid for under, which outlast an update of the app."""

import json
from contextlib import suppress
from sqlite3 import Connection

from deniable.ledger import to_json
from deniable_shared.definition import Definition
from deniable_shared.errors import SchemaError
from deniable_shared.schema import Schema


class Definitions:
    """Finds them by id, within one transaction."""

    def __init__(self, db: Connection, schema: Schema) -> None:
        self._db, self._schema = db, schema
        self._stored: dict[bytes, Definition | None] = {}

    def find(self, metric: str, definition_id: bytes) -> Definition | None:
        """None if it is not stored, or only a newer Deniable can read it."""
        current = self._schema.entries.get(metric)
        if current and current.definition.id == definition_id:
            return current.definition
        if definition_id not in self._stored:
            self._stored[definition_id] = self._read(definition_id)
        return self._stored[definition_id]

    def _read(self, definition_id: bytes) -> Definition | None:
        for table in ("definitions_2", "definitions"):
            query = f"SELECT content FROM {table} WHERE id = ?"
            if row := self._db.execute(query, (definition_id,)).fetchone():
                with suppress(SchemaError):
                    return Definition.from_json(json.loads(row[0]))
        return None


def store(db: Connection, definition: Definition, table: str = "definitions_2") -> bool:
    """True if it was not there yet."""
    if db.execute(f"SELECT 1 FROM {table} WHERE id = ?", (definition.id,)).fetchone():
        return False
    content = to_json(definition.to_json())
    db.execute(f"INSERT INTO {table} VALUES (?, ?)", (definition.id, content))
    return True


def drop_unused(db: Connection) -> None:
    db.execute(
        "DELETE FROM definitions_2"
        " WHERE id NOT IN (SELECT definition FROM kept UNION SELECT definition FROM kept_2)"
        " AND NOT EXISTS (SELECT 1 FROM history WHERE instr(body, definitions_2.id))"
        " AND NOT EXISTS (SELECT 1 FROM outbox WHERE instr(body, definitions_2.id))"
    )
