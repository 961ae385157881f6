"""What `deniable serve` and `deniable mixer serve` both do."""

import logging
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from deniable_server import defaults
from deniable_server.runtime.embedded.folder import read_token
from deniable_server.runtime.embedded.process import embedded_redis
from deniable_server.runtime.http_server import claim_address, run_server
from deniable_server.runtime.settings import Settings, export_settings
from deniable_server.service.access import is_loopback
from deniable_shared.errors import DeniableError


def serve(settings: Settings, factory: str, prepare: Callable[[Settings], str]) -> None:
    """`prepare` opens the store once, and gives the banner. Workers read their settings anew."""
    logging.basicConfig(format="deniable: %(levelname)s: %(message)s")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    if settings.dev and not is_loopback(settings.host.strip("[]")):
        raise DeniableError("--dev asks for no token, so its --host must be a loopback address")
    address = claim_address(settings.host, settings.port)
    with ExitStack() as stack:
        running = settings
        if not settings.redis:
            url = stack.enter_context(embedded_redis(settings.data_dir, may_fetch=settings.dev))
            running = replace(running, redis=url)
        banner = prepare(running)
        if not (settings.dev or settings.read_token):
            running = replace(running, read_token=read_token(settings.data_dir))
        export_settings(running)
        run_server(factory, address, settings.port, settings.workers, banner)


def own_url(settings: Settings) -> str:
    host = settings.host.strip("[]")
    return f"http://{f'[{host}]' if ':' in host else host}:{settings.port}{settings.base_path}"


def reading_text(settings: Settings) -> str:
    if settings.dev:
        return "open to this machine, with no token (--dev)"
    if settings.read_token:
        return "need DENIABLE_READ_TOKEN"
    return f"need the token in {settings.data_dir / defaults.READ_TOKEN_FILE}"
