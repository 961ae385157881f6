"""The gateway and its keys, in process. tests/relay has the whole way."""

import json
import os
import random
import stat
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from deniable_server.cli import main
from deniable_server.service.gateway.key_file import add_key, read_keys
from deniable_server.service.gateway.route import SEALED_BYTES
from deniable_server.service.ingest import limits
from deniable_server.store import StoreUnavailable
from deniable_shared import ohttp, wire
from deniable_shared.errors import DeniableError
from deniable_shared.ohttp.binary_http import Response
from deniable_shared.ohttp.keys import KeyConfig, key_list
from deniable_shared.ohttp.sealing import seal_request
from support.aggregator import bearer
from support.batches import THEME, batch, bulk, expected, fields, report
from support.data import ROOT
from support.relay import SEALED, inner

BULK = batch(reports=[report(THEME, bulk(1, 2))])


@pytest.fixture
def key_file(tmp_path):
    return tmp_path / "keys.json"


@pytest.fixture
def config(key_file):
    return add_key(key_file).key.config


@pytest.fixture
def app(open_app, key_file):
    return open_app(gateway_keys=key_file)


@pytest.fixture
def keys_command(key_file, capsys):
    def run(*arguments, status=0):
        assert main(["keys", *arguments, "--gateway-keys", str(key_file)]) == status
        printed = capsys.readouterr()
        return (printed.err if status else printed.out).strip()

    return run


def post(app, sealed, headers=SEALED):
    return app.client.post(ohttp.GATEWAY_PATH, data=sealed, headers=headers)


def exchange(app, config, message, headers=SEALED):
    """The inner response, and its JSON."""
    sealed, opener = seal_request(config, message)
    reply = post(app, sealed, headers)
    assert (reply.status_code, reply.content_type) == (200, ohttp.RESPONSE_TYPE)
    assert len(reply.data) == 1024 + 32 and "Retry-After" not in reply.headers
    response = Response.from_bytes(opener.open_response(reply.data))
    return response, json.loads(response.body)


def outer_code(app, config):
    return (
        (post(app, seal_request(config, inner(batch()))[0]).json or {}).get("error", {}).get("code")
    )


def test_a_sealed_batch_counts_once_however_often_it_comes(app, config):
    sent = fields()
    assert exchange(app, config, inner(batch(**sent)))[1]["accepted"] == 1
    assert exchange(app, config, inner(batch(**sent)))[1]["duplicate"]
    replayed, _ = seal_request(config, inner(batch(**(other := fields()))))
    assert len({post(app, replayed).data for _ in range(3)}) == 3
    assert app.counted() == expected(sent, other)


def test_a_request_of_indeterminate_length_counts(app, config):
    body, kind = batch(), wire.CONTENT_TYPE.encode()
    parts = [b"POST", b"https", b"a", b"/v1/reports", b"content-type", kind, b""]
    parts += [body[:50], body[50:], b"", b""]
    message = b"\x02" + b"".join(bytes([len(part)]) + part for part in parts)
    assert exchange(app, config, message)[1]["accepted"] == 1


def test_the_largest_batch_fits_and_no_more(app, config):
    largest = batch(more=bytes(limits.DEVICE_BYTES - 200))
    assert exchange(app, config, inner(largest))[1]["accepted"] == 1
    assert post(app, bytes(SEALED_BYTES + 1)).status_code == 413


REFUSED = {
    "a query": (inner(b"", "GET", "/v1/apps", authorization="Bearer read"), 404),
    "the gateway itself": (inner(b"", path=ohttp.GATEWAY_PATH), 404),
    "a way round": (inner(batch(), path="/v1/reports/../../sign-in"), 404),
    "another method": (inner(batch(), "PUT"), 405),
    "bulk": (inner(BULK, authorization="Bearer bulk"), 403),
    "an expectation": (inner(batch(), expect="100-continue"), 417),
    "a response": (Response(200, {}, b"").to_bytes(), 400),
    "nothing": (b"", 400),
}


@pytest.mark.parametrize("dev", [False, True])
@pytest.mark.parametrize("name", REFUSED)
def test_the_gateway_reaches_device_ingest_and_nothing_else(open_app, key_file, config, name, dev):
    app, (message, status) = open_app(gateway_keys=key_file, dev=dev), REFUSED[name]
    response, content = exchange(app, config, message, {**SEALED, **bearer("bulk")})
    assert (response.status, content["error"]["code"]) == (status, "bad_inner_request")
    assert not app.counted()


def test_ingests_refusals_are_sealed_with_their_retry_after(open_app, key_file, config):
    app = open_app(gateway_keys=key_file)
    for message, code in {
        inner(batch(app="other")): "unknown_app",
        inner(b"\xc1"): "bad_msgpack",
        inner(batch(more=bytes(limits.DEVICE_BYTES))): "too_large",
        inner(batch(), **{"content-type": "text/plain"}): "bad_content_type",
    }.items():
        assert exchange(app, config, message)[1]["error"]["code"] == code
    with mock.patch.object(app.store.commits, "submit", side_effect=StoreUnavailable("down")):
        down, _ = exchange(app, config, inner(batch()))
    slow = open_app(gateway_keys=key_file, rate_limit=1)
    tries = (exchange(slow, config, inner(batch()))[0] for _ in range(99))
    limited = next(response for response in tries if response.status != 200)
    assert [(r.status, r.headers["retry-after"]) for r in (down, limited)] == [
        (503, "5"),
        (429, "5"),
    ]


def test_what_does_not_open_is_refused_in_the_clear(app, config):
    sealed, _ = seal_request(config, inner(batch()))
    unknown = post(app, bytes([sealed[0] ^ 1]) + sealed[1:])
    assert (unknown.status_code, unknown.content_type) == (400, "application/problem+json")
    assert unknown.json["type"].endswith("#ohttp-key")
    assert post(app, sealed, {"Content-Type": wire.CONTENT_TYPE}).status_code == 415
    assert app.client.put(ohttp.GATEWAY_PATH).status_code == 405
    places = [*range(45), *range(45, len(sealed), 97), len(sealed) - 1]
    altered = [sealed[:at] + bytes([sealed[at] ^ 0x80]) + sealed[at + 1 :] for at in places]
    low_order = sealed[:7] + bytes(32) + sealed[39:]
    for body in (*altered, *[sealed[:at] for at in places], sealed + b"\0", low_order):
        reply = post(app, body)
        assert reply.status_code == 400
        assert reply.json["error"]["code"] in ("bad_seal", "unknown_key")
    assert not app.counted()


def test_no_sealed_bytes_get_a_5xx(app, config):
    generator, message = random.Random(0), inner(batch()).rstrip(b"\0")
    for _ in range(300):
        mutated, at = bytearray(message), generator.randrange(len(message))
        mutated[at : at + generator.randint(0, 2)] = generator.randbytes(1)
        assert exchange(app, config, bytes(mutated))[0].status < 500


def test_the_rfcs_own_request_opens_and_is_refused_for_its_route(app, key_file):
    example = json.loads((ROOT / "tests/vectors/rfc9458.json").read_text())
    stored = {"id": 1, "created": 0, "secret": example["gateway_secret"]}
    key_file.write_text(json.dumps({"format": 1, "keys": [stored]}))
    assert post(app, bytes.fromhex(example["sealed_request"])).content_type == ohttp.RESPONSE_TYPE
    assert app.store.counters.health().refused_batches == {"bad_inner_request": 1}


def test_keys_rotate_with_no_restart_on_aggregators_that_share_them(
    open_app, key_file, keys_command
):
    apps = [open_app(gateway_keys=key_file) for _ in range(2)]
    assert apps[0].client.get(ohttp.GATEWAY_PATH).status_code == 404
    old, new = (KeyConfig.from_text(keys_command("new")) for _ in range(2))
    listed = apps[0].client.get(ohttp.GATEWAY_PATH)
    assert (listed.content_type, listed.data) == (ohttp.KEYS_TYPE, key_list([new, old]))
    assert [outer_code(app, key) for app in apps for key in (old, new)] == [None] * 4
    keys_command("remove", str(old.key_id))
    assert [outer_code(app, key) for app in apps for key in (old, new)] == ["unknown_key", None] * 2
    assert new.to_text() in keys_command("list") and old.to_text() not in keys_command("list")
    keys_command("remove", new.to_text())
    assert "holds no key" in keys_command("list")


def test_private_keys_stay_in_their_file(app, key_file, config, keys_command, redis, caplog):
    (stored,) = read_keys(key_file)
    exchange(app, config, inner(batch()))
    app.store.counters.flush()
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert os.listdir(key_file.parent) == [key_file.name]
    shown = (keys_command("list") + repr(stored) + caplog.text).encode()
    shown += b"".join(path.read_bytes() for path in redis.folder.rglob("*.aof"))
    assert stored.secret not in shown and stored.secret.hex().encode() not in shown


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")
def test_root_leaves_the_file_to_the_folders_owner(key_file):
    os.chown(key_file.parent, 4242, 4242)
    add_key(key_file)
    assert key_file.stat().st_uid == 4242


def test_keys_made_at_once_are_all_kept(key_file):
    with ThreadPoolExecutor(4) as pool:
        made = set(pool.map(add_key, [key_file] * 12))
    assert set(read_keys(key_file)) == made and len({key.id for key in made}) == 12


@pytest.mark.parametrize(
    "damage",
    [lambda text: text[:-9], lambda text: text.replace('"secret": "', '"secret": "00'), str.upper],
)
def test_a_damaged_file_stops_a_start_but_not_a_running_gateway(
    app, open_app, key_file, config, keys_command, caplog, damage
):
    assert outer_code(app, config) is None
    key_file.write_text(damaged := damage(key_file.read_text()))
    assert [outer_code(app, config), outer_code(app, config)] == [None, None]
    assert caplog.text.count("restore it from your backup") == 1
    with pytest.raises(DeniableError, match="not a file of gateway keys"):
        open_app(gateway_keys=key_file)
    assert "backup" in keys_command("new", status=1) and key_file.read_text() == damaged


def test_an_aggregator_without_keys_needs_no_data_folder(open_app, schema_file):
    assert open_app(data_dir=schema_file).post(batch()).status_code == 200


def test_mistakes_with_keys_get_a_message(keys_command, key_file):
    assert "has no key '7'" in keys_command("remove", "7", status=1)
    assert "remove KEY" in keys_command("remove", status=1)
    key_file.write_text('{"format": 2}')
    assert "upgrade" in keys_command("list", status=1)
