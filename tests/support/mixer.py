"""A real mixer with a real aggregator, and devices that seal as the SDKs do."""

import json
import time
from collections import Counter

from deniable import Schema
from deniable_server import defaults
from deniable_server.runtime.embedded.folder import create
from deniable_server.service.gateway.key_file import add_key
from deniable_server.shuffles import PoolFields
from deniable_shared import entropy, mixing, seals, wire
from deniable_shared.windows import start_of
from support.aggregator import Aggregator, bearer, fetch
from support.commands import deniable

TOML = """format = 3
app = "notes"
mixer = "Example Foundation"
[labels]
platform = ["linux", "macos"]
version = { pattern = '\\d+\\.\\d+' }
[metrics.failed]
type = "boolean"
if_unrecorded = false
by = ["platform", "version"]
[metrics.theme]
type = "category"
values = ["light", "dark"]
[metrics.active]
type = "presence"
"""
SCHEMA = Schema.parse(TOML)
WINDOW = start_of("month", time.time())


class Mixer(Aggregator):
    words = ("mixer", "serve")

    def admit(self, app="notes"):
        status, out, err = deniable("mixer", "admit", app, "--data-dir", self.data_dir)
        assert status == 0, err
        return out.strip()

    def call(self, method, path, body=None, token=None, app="notes"):
        return fetch(
            f"{self.url}/v1/apps/{app}/{path}", method, body, bearer(token) if token else {}
        )

    def add_pools(self, pools, token=None):
        fields = [PoolFields.of(each) for each in pools]
        listed = [{name: getattr(each, name) for name in each.__struct_fields__} for each in fields]
        return self.call("POST", "pools", json.dumps(listed).encode(), token, pools[0].app)

    def send(self, body, headers=None):
        headers = {"Content-Type": wire.CONTENT_TYPE, **(headers or {})}
        return fetch(self.url + mixing.PATH, "POST", body, headers)

    def shuffle(self, pool, query="?all", token=None):
        """Its id, and each group with its seals. None if nothing can leave."""
        path = f"shuffles/{pool.id.hex()}/{WINDOW}"
        while (reply := self.call("POST", path + query, b"", token)).status == 202:
            time.sleep(0.1)
        if reply.status == 204:
            return None
        assert reply.status == 200, reply.body
        header, number, groups = reply.json, 0, []
        for group in header["groups"]:
            parts = (f"{path}/{header['id']}/{number + at}" for at in range(group["parts"]))
            joined = b"".join(self.call("GET", each, token=token).body for each in parts)
            groups.append((group, [joined[at : at + 50] for at in range(0, len(joined), 50)]))
            number += group["parts"]
        return header["id"], groups

    def acknowledge(self, pool, shuffle_id):
        assert self.call("DELETE", f"shuffles/{pool.id.hex()}/{WINDOW}/{shuffle_id}").status == 204


def keyed(aggregator):
    """Gives an aggregator a key before it starts."""
    create(aggregator.data_dir)
    return add_key(aggregator.data_dir / defaults.GATEWAY_KEYS_FILE)


def answers(cells, labels=None, window=WINDOW, app="notes"):
    """A batch with a cell for each of some pools."""
    sealed = [
        (pool.id, mixing.seal(pool.key, pool.id, window, cell)) for pool, cell in cells.items()
    ]
    return mixing.encode_answers(app, entropy.token(16), window, labels or {}, sealed)


def opened(secret, pool, sealed):
    return Counter(seals.open_each(secret, pool.id, WINDOW, sealed))
