"""The script bundle in Chromium and in Firefox."""

import json

import pytest

from deniable import Schema
from js.browsers import IN_DATABASE, excuse_being_offline, stored
from js.kit import DAY, HERE, NOON, manifest_of, released_build
from support.aggregator import wait_until
from support.released import RELEASES


@pytest.mark.parametrize("stays_open", [True, False])
def test_a_batch_queued_offline_goes_once_online(device, page, stays_open):
    tab = device.tab()
    device.context.set_offline(True)
    assert tab.evaluate("client.record('theme', 'dark'), client.flush()") is False
    if not stays_open:
        tab.evaluate("client.close()")
        tab.close()
    device.context.set_offline(False)
    if not stays_open:
        assert device.reports("theme") == 0
        device.tab().evaluate("client.flush(120000)")
    wait_until(lambda: device.reports("theme"))
    assert device.only_value("theme") == "dark"
    excuse_being_offline(page)


@pytest.mark.parametrize("how", ["close", "navigate"])
def test_a_page_that_goes_away_still_delivers_and_is_counted_once(device, how):
    later = device.blank()  # open already, as Firefox cuts a handler short in a site's last tab
    tab = device.tab()
    tab.evaluate("client.record('theme', 'dark'), client.budget()")
    assert device.reports("theme") == 0
    tab.close() if how == "close" else tab.goto("about:blank")
    wait_until(lambda: device.reports("theme"))
    assert device.start(later).evaluate("client.flush(120000)") is True
    assert device.only_value("theme") == "dark"


@pytest.mark.parametrize("how", ["close", "reload"])
def test_values_recorded_up_to_the_last_moment_are_kept(device, how):
    later = device.blank()
    tab = device.tab(before="addEventListener('pagehide', () => client.record('clicks', 1))")
    tab.evaluate("client.record('clicks', 1), client.budget()")
    tab.evaluate("""() => {
        client.record("clicks", 1);
        addEventListener("pagehide", () => {
            client.record("clicks", 2);
            client.record("query", "first-secret");
        });
    }""")
    getattr(tab, how)()
    wait_until(lambda: '"query"' in str(stored(later)))
    assert "first-secret" not in str(stored(later))
    device.start(later, day=1)
    assert later.evaluate("client.flush(120000)") is True
    assert (device.only_value("clicks"), device.reports("query")) == ("[5,6)", 1)
    assert '"gathered":[' not in str(stored(later))


def test_a_note_that_was_played_but_not_erased_counts_once(device):
    tab = device.tab("Storage.prototype.removeItem = () => { throw new Error('closing') }")
    tab.evaluate("client.budget()")
    tab.evaluate(
        "client.record('clicks', 2), dispatchEvent(new Event('pagehide')), client.budget()"
    )
    tab.evaluate("client.close()")
    assert '"clicks"' in str(stored(tab)[:-1])
    assert device.tab(day=1).evaluate("client.flush(120000)") is True
    assert device.only_value("clicks") == "[2,3)"


def test_tabs_share_one_budget(device):
    device.manifest["budget"]["lifetime_epsilon"] = "100"
    tabs = [device.tab() for _ in range(3)]
    # A message starts all the tabs at once, so that their transactions interleave.
    race = f"""() => {{
        window.starter = new BroadcastChannel("start");
        window.done = new Promise((resolve) => (starter.onmessage = resolve)).then(async () => {{
            for (let day = -7; day < 1; day++) {{
                now = {NOON} + day * {DAY};
                client.record("theme", "dark");
                await client.flush(120000);
            }}
        }});
    }}"""
    for tab in tabs:
        tab.evaluate(race)
    tabs[0].evaluate("new BroadcastChannel('start').postMessage('')")
    for tab in tabs:
        tab.evaluate("done")
    assert device.reports("theme") == 5
    assert [tab.evaluate("client.budget()")["lifetimeSpent"] for tab in tabs] == [100] * 3


def test_a_worker_shares_the_pages_ledger(device):
    tab = device.tab()
    tab.evaluate("client.record('theme', 'dark'), client.budget()")
    arguments = json.dumps([device.manifest, device.aggregator.url])
    script = f"""importScripts("{device.site.url}/client/js/dist/deniable.min.js");
        const client = new deniable.Client(...{arguments}, {{
            clock: () => {NOON * 1000}, countAutomation: true }});
        client.record("theme", "light");
        client.record("clicks", 1);
        client.budget().then(({{ spent }}) => postMessage(spent));"""
    start = """(script) => new Promise((resolve) => {
        new Worker(URL.createObjectURL(new Blob([script]))).onmessage = ({ data }) => resolve(data);
    })"""
    assert tab.evaluate(start, script) == 40


def test_an_opt_out_in_one_tab_stops_another_from_sending_as_it_closes(device):
    tab, other = device.tab(), device.tab()
    tab.evaluate("client.record('theme', 'dark'), client.budget()")
    tab.evaluate("""() => {
        window.requests = 0;
        window.fetch = async () => requests++;
        const { transaction } = IDBDatabase.prototype;
        window.reread = new Promise((resolve) => {
            IDBDatabase.prototype.transaction = function (...given) {
                const started = transaction.apply(this, given);
                started.addEventListener("complete", resolve);
                return started;
            };
        });
    }""")
    other.evaluate("client.disable()")
    tab.evaluate("reread.then(() => {})")
    assert tab.evaluate("dispatchEvent(new Event('pagehide')), requests") == 0


def test_an_opt_out_just_before_a_reload_is_stored(device):
    tab = device.tab()
    tab.evaluate("client.budget()")
    tab.evaluate("addEventListener('pagehide', () => client.disable())")
    tab.reload()
    device.start(tab)
    assert tab.evaluate("client.enabled()") is False


@pytest.mark.parametrize(
    ("before", "options", "shown"),
    [
        ("Object.defineProperty(navigator, 'globalPrivacyControl', { value: true })", {}, False),
        ("Object.defineProperty(navigator, 'doNotTrack', { value: '1' })", {}, False),
        ("", {"consent": "opt-in"}, None),
        ("", {"answer": False}, False),
    ],
)
def test_without_consent_nothing_is_stored_or_sent(device, before, options, shown):
    tab = device.tab(before, **options)
    tab.evaluate("client.record('theme', 'dark'), client.flush(120000)")
    assert tab.evaluate("client.enabled()") is shown
    assert (tab.evaluate("indexedDB.databases()"), device.reports("theme")) == ([], 0)


def assert_sends_nothing(device, tab, reason):
    assert tab.evaluate("client.record('theme', 'dark'), client.flush(120000)") is False
    assert device.reports("theme") == 0
    assert [reason in warning for warning in device.warnings] == [True]
    device.warnings.clear()


@pytest.mark.parametrize(
    ("harm", "reason"),
    [
        ("Object.defineProperty(window, 'indexedDB', { value: undefined })", "cannot be used"),
        ("IDBObjectStore.prototype.put = () => { throw new Error('quota') }", "cannot be used"),
        ("indexedDB.open('deniable/tabs', 2).onsuccess = (e) => e.target.result.close()", "newer"),
    ],
    ids=["absent", "full", "newer"],
)
def test_without_usable_storage_nothing_is_sent(device, harm, reason):
    assert_sends_nothing(device, device.tab(harm), reason)


def test_a_damaged_ledger_is_not_replaced(device):
    first = device.tab()
    first.evaluate("client.close()")
    damaged = stored(first)[0].replace('"opt_outs":0', '"opt_outs":1')
    first.evaluate(IN_DATABASE, f"table.put({json.dumps(damaged)}, 'state')")
    assert_sends_nothing(device, device.tab(), "is damaged")
    assert stored(first) == [damaged]


def test_a_request_has_no_cookie_or_referrer_and_follows_no_redirect(device, site):
    tab = device.tab("document.cookie = 'user=ada'", url=site.url)
    assert tab.evaluate("client.record('theme', 'dark'), client.flush(120000)") is False
    path, headers = site.posts[-1]
    assert "/elsewhere" not in dict(site.posts)
    assert (path, headers["Cookie"], headers["Referer"]) == ("/v1/reports", None, None)


def test_only_the_ingest_route_answers_another_origin(device, page, aggregator):
    read = "([url, init]) => fetch(url, init).then((reply) => reply.status, () => 'blocked')"
    tab = device.tab()
    bad_batch = {"method": "POST", "headers": {"Content-Type": "application/msgpack"}, "body": "x"}
    assert tab.evaluate(read, [f"{aggregator.url}/v1/reports", bad_batch]) == 400
    for path in ("/v1/apps", "/v1/apps/tabs/metrics/theme", "/healthz", "/"):
        assert tab.evaluate(read, [aggregator.url + path, {}]) == "blocked"
    # Firefox logs each refusal a little after the script has heard of it.
    wait_until(lambda: tab.evaluate("true") and sum("CORS" in it for it in page.problems) >= 4)
    page.problems.clear()


@pytest.mark.parametrize(("options", "asks"), [({}, 1), ({"persist": False}, 0)])
def test_a_page_asks_once_to_keep_the_ledger_and_only_after_a_yes(device, options, asks):
    tab = device.tab("window.asks = 0; navigator.storage.persist = async () => asks++", **options)
    assert tab.evaluate("client.budget().then(() => asks)") == 0
    assert tab.evaluate("client.enable().then(() => client.budget()).then(() => asks)") == asks


@pytest.fixture
def visitor(device):
    """A device whose app has metrics of scope "run"."""
    device.manifest = manifest_of(HERE / "runs.toml")
    return device


@pytest.mark.parametrize("how", ["close", "leave"])
def test_a_run_is_delivered_as_its_page_goes_and_is_counted_once(visitor, how):
    later = visitor.blank()
    tab = visitor.tab()
    tab.evaluate("client.record('pages', 1), client.budget()")
    tab.evaluate("client.record('pages', 1), client.record('signup', 'joined')")
    tab.close() if how == "close" else tab.goto("about:blank")
    wait_until(lambda: all(map(visitor.reports, ("signup", "pages", "visits"))))
    wait_until(lambda: '"batches"' in str(stored(later)))
    visitor.manifest["metrics"] = []
    assert visitor.start(later, day=1).evaluate("client.flush(120000)") is True
    assert (visitor.only_value("signup"), visitor.only_value("pages")) == ("joined", "[2,3)")
    assert visitor.query("visits")["reports"] == 2
    assert '"gathered":[' not in str(stored(later))


def test_a_report_whose_fate_is_unknown_is_lost_and_not_made_again(visitor):
    tab = visitor.tab()
    tab.evaluate("client.record('signup', 'paid'), client.budget()")
    tab.evaluate("window.fetch = async () => {}, dispatchEvent(new Event('pagehide'))")
    tab.evaluate("localStorage.clear()")
    visitor.manifest["metrics"] = []
    assert visitor.tab(day=1).evaluate("client.flush(120000)") is True
    assert (visitor.reports("signup"), visitor.query("visits")["reports"]) == (0, 2)


@pytest.mark.parametrize("commit", RELEASES)
def test_a_releases_ledger_and_its_last_note_carry_over(device, commit):
    later = device.blank()
    old = device.blank(f"/client/js/dist/test/{released_build(commit).stem}.min.js")
    manifest, device.manifest = device.manifest, released_manifest(HERE / "tabs.toml")
    arguments = json.dumps([device.manifest, device.aggregator.url])
    options = f"{{ labels: {{ case: '{device.case}' }}, clock: () => {NOON * 1000} }}"
    old.evaluate(f"window.client = new deniable.Client(...{arguments}, {options}), client.enable()")
    old.evaluate("client.record('clicks', 2), client.budget()")
    old.evaluate("client.record('clicks', 1)")
    old.close()
    wait_until(lambda: later.evaluate("localStorage.length"))
    device.manifest = manifest
    assert device.start(later, day=1, consent="opt-in").evaluate("client.flush(120000)") is True
    assert device.only_value("clicks") == "[3,4)"


def released_manifest(path):
    """A schema of format 1 or 2, resolved, is what the releases took as a manifest."""
    return Schema.load(path).to_json()
