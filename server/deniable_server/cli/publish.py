"""`deniable publish`: write an app's monthly estimates as a static site."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from deniable_server import defaults
from deniable_server.tools.publish.figures import MonthReader, Policy
from deniable_server.tools.publish.folder import SiteFolder
from deniable_server.tools.publish.site import site_files
from deniable_server.tools.remote import Remote, app_path
from deniable_shared.errors import DeniableError, suggest
from deniable_shared.number_text import counted
from deniable_shared.schema import Schema


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("app")
    add("--url", default=os.environ.get("DENIABLE_URL", defaults.URL), help="default: %(default)s")
    add("--out", required=True, type=Path, metavar="DIR", help="the site's folder")
    add(
        "--min-reports",
        type=int,
        default=100,
        metavar="N",
        help="withhold a month, a string or a label's value with fewer; default: %(default)s",
    )
    add("--strings", action="store_true", help="list the strings that are discovered")
    add("--metric", action="append", metavar="NAME", help="publish only this one; repeatable")
    add(
        "--label",
        action="append",
        metavar="NAME",
        help="give shares of devices by it; default: platform and version",
    )
    parser.epilog = (
        "The token comes from DENIABLE_READ_TOKEN, or from a local server's data folder."
    )


def run(arguments: Namespace) -> int:
    if arguments.min_reports < 1:
        raise DeniableError(f"--min-reports must be at least 1, not {arguments.min_reports}")
    remote, app = Remote(arguments.url), arguments.app
    folder = SiteFolder(arguments.out, app)
    schemas = list(map(Schema.from_json, remote.get(app_path(app, "schemas"))["schemas"]))
    known = dict.fromkeys(name for schema in reversed(schemas) for name in schema.entries)
    for name in arguments.metric or ():
        if name not in known:
            raise DeniableError(f"'{app}' has no metric '{name}'; {suggest(name, known)}")

    labels = dict.fromkeys(name for schema in reversed(schemas) for name in schema.labels)
    for name in arguments.label or ():
        if name not in labels:
            raise DeniableError(f"'{app}' has no label '{name}'; {suggest(name, labels)}")

    usual = [name for name in ("platform", "version") if name in labels]
    policy = Policy(arguments.min_reports, arguments.strings, arguments.label or usual)
    reader, earlier = MonthReader(remote, schemas, policy), folder.earlier["metrics"]
    metrics = {
        name: reader.months(name, earlier.get(name, {})) for name in arguments.metric or known
    }
    folder.write(site_files(schemas, metrics, policy), metrics)

    for name, months in metrics.items():
        withheld = sum(not figures for figures in months.values())
        print(f"{name}: {counted(len(months) - withheld, 'month')} published, {withheld} withheld")
    print(f"Wrote {arguments.out / 'index.html'}")
    return 0
