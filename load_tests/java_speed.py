"""What the Java SDK costs its host. Exits with 1 if a target is missed."""

import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests"))
from java import kit  # noqa: E402
from sdk.kit import Collector  # noqa: E402
from support.commands import deniable  # noqa: E402

START_MS, RECORD_NS = 30, 1000


def main() -> int:
    kit.build()
    with tempfile.TemporaryDirectory() as folder, Collector() as server:
        path = kit.class_path(kit.JAR, kit.LIBRARIES[0], folder)
        subprocess.run(["javac", "-cp", path, "-d", folder, HERE / "JavaSpeed.java"], check=True)
        schema, manifest = Path(folder, "metrics.toml"), Path(folder, "manifest.json")
        deniable("init", schema)
        manifest.write_text(deniable("manifest", schema).out)
        command = ["java", "-cp", path, "JavaSpeed", manifest, server.url, folder]

        def run(rounds: int) -> list[float]:
            return list(map(float, subprocess.check_output([*command, str(rounds)]).split()))

        record = run(5)[2]  # this run also answers, if any does, so the others are idle
        start, close, _ = map(median, zip(*[run(0) for _ in range(9)], strict=True))
    print(f"Java: record, warm {record:.0f} ns; target {RECORD_NS}")
    print(f"Java: an idle start in a new JVM {start:.0f} ms; target {START_MS}")
    print(f"Java: closing at once after it {close:.0f} ms")
    return int(start > START_MS or record > RECORD_NS)


if __name__ == "__main__":
    sys.exit(main())
