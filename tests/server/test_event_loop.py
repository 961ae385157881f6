"""What no sender or reader can do to a worker of `serve`."""

import resource
import select
import socket
import threading
import zlib
from contextlib import ExitStack
from http.client import HTTPConnection, HTTPResponse

import pytest

from deniable_server.runtime import bodies as uploads
from deniable_server.service.api_error import ApiError
from deniable_server.service.device_route import MOST_WAITING, Aside
from deniable_server.service.ingest import limits
from deniable_shared import wire
from support.aggregator import bearer, fetch, wait_until
from support.batches import THEME, batch, bulk, report
from support.processes import peak_bytes, workers_of

MEGABYTE = 2**20


@pytest.fixture
def begin(served):
    """Sends the start of a request, and leaves its connection open until the test ends."""
    with ExitStack() as stack:

        def send(line, *headers, body=b""):
            connection = socket.create_connection(("127.0.0.1", served.port), timeout=60)
            head = "\r\n".join([f"{line} HTTP/1.1", "Host: x", *headers, "", ""])
            stack.enter_context(connection).sendall(head.encode() + body)
            return connection

        yield send


def upload(begin, framing, body, path=wire.PATH):
    return begin(f"POST {path}", f"Content-Type: {wire.CONTENT_TYPE}", framing, body=body)


def reply_on(connection):
    with HTTPResponse(connection) as reply:
        reply.begin()
        return reply.status, reply.read()


def test_stalled_uploads_delay_nobody_and_count_once_they_end(served, begin):
    bodies = [batch() for _ in range(100)]
    stalled = [upload(begin, f"Content-Length: {len(body)}", body[:9]) for body in bodies]
    for _ in range(70):
        upload(begin, "Transfer-Encoding: chunked", b"1\r\nx\r\n")
        upload(begin, "Content-Length: 99", b"token=", "/sign-in")
    assert served.post(batch()).json["accepted"] == 1
    assert [fetch(served.url + path).status for path in ("/livez", "/healthz")] == [200, 200]
    assert served.get("/v1/apps")
    for connection, body in zip(stalled, bodies, strict=True):
        connection.sendall(body[9:])
    assert all(b'"accepted": 1' in reply_on(connection)[1] for connection in stalled)


def test_stalled_uploads_that_take_every_connection_are_ended(served, begin):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 20_000), most))
    stalled = [upload(begin, "Content-Length: 99", b"x") for _ in range(uploads.CONNECTIONS + 9)]
    assert served.post(batch()).json["accepted"] == 1
    assert reply_on(stalled[0])[0] == 408


def test_large_uploads_share_a_bound_that_small_ones_pass(served, begin):
    size = limits.DEVICE_BYTES
    count = uploads.LARGE_BYTES // size + 9
    stalled = [upload(begin, f"Content-Length: {size}", bytes(size - 1)) for _ in range(count)]
    status, body = reply_on(select.select(stalled, [], [], 60)[0][0])
    assert status == 503 and b"overloaded" in body
    assert served.post(batch()).json["accepted"] == 1
    for connection in stalled:
        connection.close()
    wait_until(lambda: served.post(batch(more=bytes(limits.BULK_BYTES - 999)), True).status == 200)


def test_a_body_that_is_cut_short_is_not_called_bad(begin):
    for size in (999, 99_999):
        connection = upload(begin, f"Content-Length: {size}", batch())
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(12) in (b"", b"HTTP/1.1 408")


def test_an_oversize_body_is_refused_before_it_ends(served, begin):
    chunks = (b"1000\r\n" + bytes(0x1000) + b"\r\n") * 97
    status, body = reply_on(upload(begin, "Transfer-Encoding: chunked", chunks))
    assert status == 413 and b"too_large" in body
    assert served.post(iter([batch()])).json["accepted"] == 1
    # A sender that reads nothing until it has sent everything learns the cause too.
    assert "BULK_TOKEN" in served.post(bytes(8_000_000)).json["error"]["message"]
    assert served.post(bytes(limits.BULK_BYTES + 1), bulk=True).status == 413
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert fetch(f"{served.url}/sign-in", "POST", b"token=" + b"x" * 99_999, form).status == 413


def test_the_largest_batches_keep_a_worker_small(served):
    empties = b"\xdc\x08\x00" + b"\x90" * 2048
    ignored = batch(more=None)[:-1] + b"\x93" + (b"\xdc\x08\x00" + empties * 2048) * 3
    assert served.post(ignored, bulk=True).json["error"]["code"] == "too_many_items"
    full = batch(reports=[report(THEME, bulk(1) * (limits.BULK_BYTES // 4 - 99))])
    assert served.post(full, bulk=True).json["accepted"] > 4_000_000
    assert peak_bytes(*workers_of(served)) < 300 * MEGABYTE


def test_a_long_reply_arrives_whole_and_waits_for_its_reader_outside_memory(served):
    connection, pieces = HTTPConnection("127.0.0.1", served.port, timeout=60), 4800
    connection.request("GET", f"/long/{pieces}", headers=bearer(served.read_token))
    reply, checksum, wanted = connection.getresponse(), 0, 0
    assert served.get("/v1/apps")
    for piece in range(pieces):
        checksum = zlib.crc32(reply.read(65_536), checksum)
        wanted = zlib.crc32(bytes([piece % 256]) * 65_536, wanted)
    assert checksum == wanted and not reply.read()
    connection.close()
    assert peak_bytes(*workers_of(served)) < pieces * 65_536


def test_a_reply_that_breaks_off_is_an_error_and_not_a_short_file(served):
    for status in (500, 503, 500):  # more than may run at once
        reply = fetch(f"{served.url}/breaks-off/{status}", headers=bearer(served.read_token))
        assert reply.status == status and reply.json["error"]


def test_a_read_stops_when_its_reader_leaves(served, begin):
    token = f"Authorization: Bearer {served.read_token}"
    for _ in range(5):
        begin("GET /endless", token).close()
    before = wait_until(lambda: (r := served.get("/reads"))["begun"] == r["ended"] and r)
    connection = begin("GET /endless", token)
    wait_until(lambda: served.get("/reads")["begun"] > before["begun"])
    connection.close()
    wait_until(lambda: (reads := served.get("/reads"))["begun"] == reads["ended"])


def test_work_that_waits_for_a_thread_is_bounded():
    aside, release, done = Aside(), threading.Event(), threading.Semaphore(0)
    for _ in range(MOST_WAITING):
        aside.run(lambda: (release.wait(), done.release()))
    try:
        with pytest.raises(ApiError, match="too many requests"):
            aside.run(int)
    finally:
        release.set()
    assert all(done.acquire(timeout=30) for _ in range(MOST_WAITING))
    aside.run(done.release)
    assert done.acquire(timeout=30)


def test_idle_connections_and_unfinished_heads_hold_nobody_up_and_are_ended(served):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 20_000), most))
    with ExitStack() as stack:
        address = ("127.0.0.1", served.port)
        idle = [stack.enter_context(socket.create_connection(address, 60)) for _ in range(2100)]
        for connection in idle[1100:]:
            connection.sendall(b"GET / HTTP/1.1\r\nX: " + b"x" * 60_000)
        assert served.post(batch()).json["accepted"] == 1
        idle[1099].setblocking(False)
        with pytest.raises(BlockingIOError):  # the batch did not have to wait for these to end
            idle[1099].recv(1)
        assert idle[0].recv(12) in (b"", b"HTTP/1.1 408")
    assert peak_bytes(*workers_of(served)) < 300 * MEGABYTE


def test_head_and_odd_paths_are_answered_as_flask_would(served):
    token = bearer(served.read_token)
    head = fetch(f"{served.url}/v1/apps", "HEAD", headers=token)
    assert (head.status, head.headers["Content-Type"], head.body) == (200, "application/json", b"")
    assert (
        "'zürich'"
        in fetch(f"{served.url}/v1/apps/z%C3%BCrich", headers=token).json["error"]["message"]
    )
    assert fetch(f"{served.url}/v1/apps/%FF?%FF", headers=token).status == 404
