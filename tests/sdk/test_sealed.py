"""With a gateway key, nothing leaves in the clear and only a reply that opens ends a batch."""

import json
import sys

import msgpack
import pytest
from scipy.stats import kstest

from deniable import DeniableError, upload
from deniable_shared.ohttp.binary_http import Response
from sdk.gateway import receipt
from sdk.kit import DAY, FLAG, LETTER, MONDAY, SUM
from support.seeded import seeded_entropy

TOO_OLD = json.dumps({"error": {"code": "window_too_old"}}).encode()


@pytest.fixture
def sealed(start, gateway):
    return lambda **keys: start(**{"url": gateway.url, "gateway_key": gateway.key, **keys})


def test_the_relay_gets_only_sealed_bytes_at_its_exact_url(sealed, gateway):
    client = sealed(letter=LETTER, labels={"platform": "linux"})
    client.record("letter", "c")
    assert client.flush(60)
    (seen,), (request,) = gateway.relay.seen, gateway.requests
    assert (seen.path, seen.headers["content-type"]) == ("/relay/?to=notes", "message/ohttp-req")
    assert len(seen.body) == 1024 + 55
    assert not any(word in seen.body for word in (b"notes", b"letter", b"linux"))
    assert request[:3] == ("POST", "/v1/reports", {"content-type": "application/msgpack"})
    assert msgpack.unpackb(request.body)["reports"][0][2] == [2]
    assert client.history()[0].url == gateway.url


def altered(gateway, seen):
    status, headers, body = gateway.open(seen)
    return status, headers, body[:-1] + bytes([body[-1] ^ 1])


def in_the_clear(gateway, seen):
    gateway.open(seen)
    return receipt(msgpack.unpackb(gateway.requests[-1].body))


FORGERIES = {
    "altered": altered,
    "a receipt in the clear": in_the_clear,
    "a refusal in the clear": lambda gateway, seen: gateway.open(seen) and (422, {}, TOO_OLD),
    "empty": lambda gateway, seen: gateway.open(seen) and (200, {}, b""),
    "dropped": lambda gateway, seen: gateway.open(seen) and None,
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_a_relay_cannot_end_a_batch_and_each_try_is_sealed_afresh(sealed, gateway, forgery):
    gateway.relay.answer = lambda seen: FORGERIES[forgery](gateway, seen)
    client = sealed(m=FLAG)
    client.record("m", True)
    assert not client.flush(60)
    gateway.relay.answer = gateway.open
    assert client.flush(60)
    first, second = gateway.relay.seen
    assert first.body[7:39] != second.body[7:39]
    assert gateway.requests == [gateway.requests[0]] * 2


def test_a_sealed_refusal_ends_a_batch(sealed, gateway):
    gateway.answer = lambda _: Response(422, {}, TOO_OLD)
    client = sealed(m=FLAG)
    client.record("m", True)
    assert client.flush(60)
    assert client.history() == []


def test_batches_wait_for_a_key_that_the_gateway_knows(sealed, gateway, caplog):
    problem = {"type": "https://iana.org/assignments/http-problem-types#ohttp-key"}
    gateway.relay.answer = lambda _: (400, {}, json.dumps(problem).encode())
    client = sealed(m=FLAG)
    client.record("m", True)
    assert not client.flush(60)
    assert "does not know this gateway_key" in caplog.text
    gateway.rotate()
    gateway.relay.answer = gateway.open
    assert sealed(m=FLAG).flush(60)
    assert len(gateway.requests) == 1


@pytest.mark.parametrize("was_sealed", [True, False])
def test_a_batch_never_changes_ways(start, gateway, clock, was_sealed):
    ways = [{"gateway_key": gateway.key}, {}]
    first, second = ways if was_sealed else reversed(ways)
    keys = {"url": gateway.relay.url, "a": FLAG, "b": SUM}
    with start(**keys, **first) as client:
        client.record("a", True)
        client.record("b", 1)
    clock.now += DAY
    assert start(**keys, **second).flush(60)
    assert (gateway.relay.seen, len(client.pending())) == ([], 2)


def test_retry_after_delays_only_its_own_batch(sealed, gateway, clock):
    def answer(batch):
        later = Response(429, {"retry-after": "100"}, b"{}")
        return later if batch["window"] == MONDAY else receipt(batch)

    gateway.answer, client = answer, sealed(m=FLAG)
    for _ in range(2):
        client.record("m", True)
        clock.now += DAY
    assert not client.flush(60)
    assert len(client.history()) == 1
    gateway.answer = receipt
    clock.now += 99
    assert not client.flush(60)
    clock.now += 101
    assert client.flush(60)


@pytest.mark.parametrize(("asked", "least"), [(100, 100), (DAY, DAY / 2)])
def test_retry_after_is_stretched_by_a_random_one_to_two_times(asked, least):
    with seeded_entropy(6):
        batches = [{"id": str(at), "to": "sealed url"} for at in range(300)]
        for batch in batches:
            upload.settle(
                {"outbox": [batch]}, batch, upload.Reply(429, {}, asked), 0, stalled=False
            )
    waits = [batch["due"] for batch in batches]
    assert kstest(waits, "uniform", args=(least, least)).pvalue > 1e-4


@pytest.mark.parametrize("key", ["", "not a key", "AAAA", b"", 0])
def test_a_bad_key_never_means_sending_in_the_clear(start, server, key):
    with pytest.raises(DeniableError, match="gateway_key must be"):
        start(m=FLAG, gateway_key=key)
    with start(m=FLAG, gateway_key=key, strict=False, exit_timeout=60) as client:
        client.record("m", True)
    assert server.connections == 0


def test_without_the_extra_nothing_is_sent_and_the_developer_is_told(
    sealed, gateway, monkeypatch, caplog, background_errors
):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pyhpke", None)
        for module in ("deniable.host.sealed_transport", "deniable_shared.ohttp.sealing"):
            patch.delitem(sys.modules, module)
        with pytest.raises(DeniableError, match=r"install deniable\[relay\]"):
            sealed(m=FLAG)
        client = sealed(m=FLAG, strict=False)
        client.record("m", True)
        assert not client.flush(60)
    assert "install deniable[relay]" in str(background_errors.pop())
    assert (len(caplog.messages), gateway.relay.seen) == (1, [])
    assert client.flush(60)


def test_the_extra_loads_only_when_there_is_something_to_send(scripts, gateway):
    output = scripts.run(
        f"""
        client = new(url={gateway.url!r}, gateway_key={gateway.key!r})
        for _ in range(2):
            assert client.flush(60)
            print("pyhpke" in sys.modules, "cryptography" in sys.modules)
            client.record("m", True)
        """,
        m=FLAG,
    )
    assert output == "False False\nTrue True\n"
