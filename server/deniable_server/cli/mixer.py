"""`deniable mixer`: host a mixer, admit an app to it, or fetch an app's shuffles now."""

import argparse
import sys
from contextlib import closing

from deniable_server.fetching import Fetcher
from deniable_server.mixer.app import MIXER_OPTIONS, USUAL, open_vault
from deniable_server.mixer.vault import Vault
from deniable_server.runtime.local_store import FINDING_OPTIONS, reach_redis, reach_store
from deniable_server.runtime.serving import own_url, reading_text, serve
from deniable_server.runtime.settings import Settings, add_flags, read_settings
from deniable_shared.errors import DeniableError
from deniable_shared.number_text import counted
from deniable_shared.toml_table import NAME

WORKER = "deniable_server.mixer.app:create_worker"
_FETCH_OPTIONS = (*FINDING_OPTIONS, "mixer", "gateway_keys", "replicas", "max_label_sets")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add_flags(actions.add_parser("serve", help="run a mixer"), MIXER_OPTIONS, USUAL)
    admit = actions.add_parser("admit", help="print a new token for an app's aggregator")
    admit.add_argument("app")
    add_flags(admit, FINDING_OPTIONS, USUAL)
    add_flags(actions.add_parser("fetch", help="count all that waits, now"), _FETCH_OPTIONS)


def run(arguments: argparse.Namespace) -> int:
    if arguments.action == "serve":
        _serve(read_settings(MIXER_OPTIONS, vars(arguments), USUAL))
    elif arguments.action == "admit":
        _admit(read_settings(FINDING_OPTIONS, vars(arguments), USUAL), arguments.app)
    else:
        _fetch(read_settings(_FETCH_OPTIONS, vars(arguments)))
    return 0


def _serve(settings: Settings) -> None:
    def prepare(running: Settings) -> str:
        with closing(open_vault(running)) as vault:
            none = "any (--dev)" if settings.dev else "none yet; run `deniable mixer admit APP`"
            apps = ", ".join(vault.apps()) or none
        return (
            f"A Deniable mixer is serving at {own_url(settings)}\n"
            f"  apps     {apps}\n"
            f"  data     {'Redis' if settings.redis else settings.data_dir}\n"
            f"  metrics  {reading_text(settings)}\n"
        )

    serve(settings, WORKER, prepare)


def _admit(settings: Settings, app: str) -> None:
    if not NAME.fullmatch(app):
        raise DeniableError(f"{app!r} is not an app's name; take it from `app` in the schema")
    with reach_redis(settings, may_create=False) as reached, closing(Vault(reached)) as vault:
        replaced = " It replaces any earlier one." if app in vault.apps() else ""
        token = vault.admit(app)
    print(f"Give this DENIABLE_MIXER_TOKEN to the operator of {app}.{replaced}", file=sys.stderr)
    print(token)


def _fetch(settings: Settings) -> None:
    if not settings.mixer:
        raise DeniableError("name the mixer with --mixer URL")
    with reach_store(settings, may_create=False) as store:
        fetched = Fetcher(settings, store).fetch(everything=True)
    if not fetched:
        raise DeniableError("no schema in this store names a mixer; register one that does")
    for app, each in fetched.items():
        line = f"{app}: {counted(each.answers, 'answer')} in {counted(each.shuffles, 'shuffle')}"
        if each.invalid:
            line += f"; {counted(each.invalid, 'seal')} held no valid answer"
        if each.held_back:
            line += f"; {counted(each.held_back, 'answer')} wait, since a shuffle is at most hourly"
        print(line)
