"""`deniable serve` with reads that only tests need: `python extra_routes.py serve ...`."""

import sys
import time

from flask import Response

import deniable_server.app
from deniable_server.app import Aggregator
from deniable_server.cli import main
from deniable_server.store import StoreUnavailable

reads = {"begun": 0, "ended": 0}


class WithExtraRoutes(Aggregator):
    def __init__(self, settings, store):
        super().__init__(settings, store)
        theme = store.schemas("notes")[0].definition("theme")

        @self.get("/endless")
        def endless():
            reads["begun"] += 1
            try:
                while True:
                    list(store.tallies("notes", theme, None, None))
                    time.sleep(0.01)
            finally:
                reads["ended"] += 1

        @self.get("/reads")
        def counted_reads():
            return reads

        @self.get("/long/<int:pieces>")
        def long(pieces):
            return Response(bytes([piece % 256]) * 65_536 for piece in range(pieces))

        @self.get("/breaks-off/<int:status>")
        def breaks_off(status):
            def pieces():
                yield b"the first rows"
                raise StoreUnavailable("it left") if status == 503 else KeyError

            return Response(pieces())


if __name__ == "__main__":
    deniable_server.app.Aggregator = WithExtraRoutes  # workers are forked, and so inherit it
    sys.exit(main())
