"""The folder that a site is written to. It may hold other files too, such as a repository's."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from deniable_server.tools.publish.figures import Months
from deniable_shared.errors import DeniableError

RECORD = "published.json"
FORMAT = 2


class _Versioned(TypedDict):
    format: int


class Record(_Versioned):
    """What the folder's site shows, and nothing more, since it is served with the site."""

    app: str
    files: list[str]
    metrics: Mapping[str, Months]


class SiteFolder:
    def __init__(self, path: Path, app: str) -> None:
        self._path = path
        self.earlier: Record = {"format": FORMAT, "app": app, "files": [], "metrics": {}}
        if path.exists() and not path.is_dir():
            raise DeniableError(f"{path} is a file; --out takes a folder")
        if (path / RECORD).exists():
            self.earlier = self._read_record(app)

    def write(self, files: Mapping[str, str], metrics: Mapping[str, Months]) -> None:
        """Replace the earlier site, and touch no file that it did not write."""
        own = set(self.earlier["files"])
        for name in sorted(files.keys() - own):
            if (self._path / name).exists():
                raise DeniableError(
                    f"{self._path / name} is not from an earlier `deniable publish`; "
                    "move it, or choose another --out"
                )
        # Recorded first, so that a run which is cut short leaves only files that the next knows.
        self._write_record(own | files.keys(), metrics)
        for name, text in files.items():
            self._write(name, text)
        for name in own - files.keys():
            (self._path / name).unlink(missing_ok=True)
        self._write_record(set(files), metrics)

    def _read_record(self, app: str) -> Record:
        path, root = self._path / RECORD, self._path.resolve()
        try:
            content = json.loads(path.read_bytes())
            if msgspec.convert(content, _Versioned)["format"] > FORMAT:
                raise DeniableError(f"{path} needs a newer Deniable")
            if content["format"] == 1:
                content = _from_format_1(content)
            msgspec.convert(content, Record)  # only to check: it would turn exact counts to floats
            record: Record = content
            for name in record["files"]:
                (root / name).resolve().relative_to(root)
        except (
            msgspec.ValidationError,
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
        ) as error:
            raise DeniableError(
                f"{path} is not as `deniable publish` wrote it ({error}); restore it"
            ) from None
        if record["app"] != app:
            raise DeniableError(f"{self._path} holds the site of another app; choose another --out")
        return record

    def _write_record(self, files: set[str], metrics: Mapping[str, Months]) -> None:
        record = {**self.earlier, "files": sorted(files), "metrics": metrics}
        self._write(RECORD, json.dumps(record))

    def _write(self, name: str, text: str) -> None:
        path = self._path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{path.name}.draft")
        draft.write_text(text, encoding="utf-8", newline="")
        draft.replace(path)


def _from_format_1(record: Any) -> Any:
    """Format 1 published a month as it grew, and added a presence metric's windows up."""
    for months in record["metrics"].values():
        for month in [month for month, figures in months.items() if not figures]:
            del months[month]  # it was withheld, perhaps before it had ended
        for month, figure in ((key, each) for key in months for each in months[key]):
            section = figure["section"]
            figure["is_provisional"] = figure["type"] == "presence" or not section["complete"]
            for key in ("sizes", "min_reports", "hides_strings"):
                del figure[key]
            for row in section.get("quantiles", ()):
                row["low"], row["high"] = row.pop("low_edge"), row.pop("high_edge")
                row["estimate"] = None if row["censored"] else row["estimate"]
            if figure["type"] == "presence":
                devices = round(section["reports"] / section["windows"])
                figure["windows"] = [
                    {"window": f"{month}-01T00:00:00Z", "devices": devices, "ages": []}
                ]
                figure["labels"], section["estimates"] = {}, []
    return {**record, "format": FORMAT}
