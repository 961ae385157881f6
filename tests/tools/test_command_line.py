"""No mistake of a user's ends in a traceback."""

import io
import json
import sys

import pytest

from deniable import Schema
from deniable_server.cli import COMMANDS, main
from support.aggregator import free_port
from support.commands import deniable
from support.schemas import HEADER, metric_toml


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    status, out, _ = deniable(command, "--help")
    assert status == 0 and out.startswith(f"usage: deniable {command}")
    assert f"\n  {command} " in deniable().out


def test_init_writes_metrics_that_always_answer_and_never_overwrites(tmp_path):
    path = tmp_path / "new" / "metrics.toml"
    assert deniable("init", path).status == 0
    for metric in Schema.load(path).metrics.values():
        assert metric.definition.always_answers and metric.definition.scope == "run"
    path.write_text("mine")
    status, _, err = deniable("init", path.parent)
    assert (status, path.read_text()) == (1, "mine") and "exists already" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["chek"], "did you mean 'check'"),
        (["check"], "required: schema"),
        (["check", "absent.toml"], "absent.toml: cannot be read"),
        (["check", "."], "cannot be read"),
        (["init", "metrics.toml/inside.toml"], "metrics.toml"),
        (["plan", "metrics.toml", "--devices", "0"], "--devices must be"),
        (["plan", "metrics.toml", "--devices", "9", "--target-error", "nan"], "a fraction"),
        (["plan", "metrics.toml", "--devices", "9", "--days", "0"], "--days must be"),
        (["plan", "metrics.toml", "--devices", "9", "--yearly-epsilon", "nan"], "such as 8"),
        (["plan", "metrics.toml", "--devices", "9", "--write", "x"], "add --yearly-epsilon"),
        (["simulate", "metrics.toml", "--csv", "x", "--map", "theme"], "HEADER=METRIC"),
        (["audit", "metrics.toml", "--samples", "1"], "--samples must be"),
        (["query", "--url", "localhost:80"], "is not a server's URL"),
        (["query", "--url", "http://127.0.0.1:port"], "is not a server's URL"),
    ],
)
def test_mistakes_name_their_cause(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    deniable("init")
    status, _, err = deniable(*arguments)
    assert status in (1, 2) and cause in err


def test_query_without_a_server():
    status, _, err = deniable("query", "--url", f"http://127.0.0.1:{free_port()}")
    assert status == 1 and "start `deniable serve`" in err


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_output_that_lacks_a_character(tmp_path, monkeypatch, encoding):
    schema, values = tmp_path / "metrics.toml", ["café", "東京😀"]
    schema.write_text(
        HEADER + metric_toml(type="category", values=values, description="≥ é"), "utf-8"
    )

    def printed(*arguments):
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
        assert main([arguments[0], str(schema), *arguments[1:]]) == 0
        return sys.stdout.buffer.getvalue().decode(encoding)

    assert (">= é" if encoding == "cp1252" else ">= \\u00e9") in " ".join(printed("check").split())
    assert ("±" if encoding == "cp1252" else "+/-") in printed("plan", "--devices", "9")
    assert "\\u6771" in printed("simulate", "--devices", "9")
    assert json.loads(printed("manifest"))["metrics"][0]["keys"]["values"] == values
