"""Apps in processes of their own, from a schema file, on each route. CI runs them on Python 3.9."""

import pytest

from deniable_server.tools.starters import starter_text
from sdk.kit import Scripts
from support import mixer
from support.aggregator import Aggregator
from support.commands import deniable

APP = """
import deniable
for run in range(2):
    with deniable.Client({path!r}, {url!r}, state_dir={state!r}, strict=True, exit_timeout=60,
                         labels={{"version": "2.1rc1"}}, **{options!r}) as client:
        client.record("failed", True)
        assert not client.pending() or "still gathering" in client.pending()[-1].summary
    print(len(client.history()), client.budget().spent > 0)
"""


@pytest.mark.slow
@pytest.mark.parametrize("route", ["direct", "gateway", "mixer"])
def test_the_starter_reports(tmp_path, route):
    text = starter_text("cli", "Example Foundation" if route == "mixer" else None)
    server = Aggregator(text, flags=["--workers", 1])
    options = {"gateway_key": mixer.keyed(server).key.config.to_text()} if route != "direct" else {}
    with server, mixer.Mixer() as service:
        fetch = ("mixer", "fetch", "--data-dir", server.data_dir, "--mixer", service.url)
        deniable(*fetch)
        urls = {"gateway": server.url + "/.well-known/ohttp-gateway", "mixer": service.url}
        app = APP.format(
            path=str(server.schemas[0]),
            url=urls.get(route, server.url),
            state=str(tmp_path),
            options=options | {"rehearsal": route != "mixer"},
        )
        assert Scripts("", tmp_path).run_alone(app).split()[0] == "6"
        deniable(*fetch)
        reply = server.get("/v1/apps/myapp/metrics/failed")
        assert reply["reports"] == (1 if route == "mixer" else 2)
