"""Follow a page of the documentation, as its reader would, in an empty folder."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support.aggregator import clean_env, free_port, is_healthy, wait_until


@contextmanager
def followed(blocks, folder):
    """Gives what each command printed, and the aggregator's URL. Servers run until the end."""
    ports = {"8470": free_port(), "8471": free_port()}
    url = f"http://127.0.0.1:{ports['8470']}"
    env = clean_env(
        PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        DENIABLE_URL=url,
        XDG_STATE_HOME=str(folder / "state"),
        DO_NOT_TRACK="",
    )
    place, printed = {"cwd": folder, "env": env, "text": True}, []

    def run(*command):
        done = subprocess.run(command, capture_output=True, **place)
        assert done.returncode == 0, (command, done.stdout, done.stderr)
        return done.stdout

    def serve(line):
        port = ports["8471" if "mixer serve" in line else "8470"]
        command = ["sh", "-c", f"exec env DENIABLE_PORT={port} {line}"]
        server = servers.enter_context(subprocess.Popen(command, **place))
        servers.callback(server.terminate)
        wait_until(lambda: server.poll() is not None or is_healthy(f"http://127.0.0.1:{port}"), 120)
        assert server.poll() is None

    with ExitStack() as servers:
        for language, code in blocks:
            for usual, port in ports.items():
                code = code.replace(f":{usual}", f":{port}")
            if language == "python":
                run(sys.executable, "-c", code)
            for line in code.splitlines() if language == "sh" else ():
                if " serve " in line:
                    serve(line)
                else:
                    printed.append(run("sh", "-c", line))
        yield printed, url
