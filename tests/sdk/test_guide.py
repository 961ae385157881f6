"""The examples in the SDK's guide run as written."""

import subprocess
import sys

from support.docs import code_blocks


def blocks(wanted):
    return [code for language, code in code_blocks("docs/python.md") if language == wanted]


def test_the_guides_examples_run(server, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "__init__.py").touch()
    (tmp_path / "notes" / "metrics.toml").write_text(*blocks("toml"))
    embedding, testing = blocks("python")
    code = embedding.replace(
        '"https://telemetry.example.com"', f"{server.url!r}, rehearsal=True, exit_timeout=60"
    )
    code += f"telemetry.close()\n{testing}"
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")
    assert [metric for _, metric in server.reports()] == ["command", "files"]
