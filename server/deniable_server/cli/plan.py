"""`deniable plan`: the errors to expect from a number of devices, and how to spend a budget."""

from argparse import ArgumentParser, Namespace
from fractions import Fraction

from deniable_server.tools.planning.allocation import allocations, live_private, recommended
from deniable_server.tools.planning.forecast import Goal, error_of
from deniable_server.tools.planning.routes_text import ALONE, MIXED, routes_text, telling_text
from deniable_server.tools.planning.schema_file import SchemaFile
from deniable_server.tools.planning.telling import Question
from deniable_server.tools.planning.text import allocation_text, plan_text
from deniable_server.tools.simulation.schedule import DEFAULT_DAYS, MOST_DAYS
from deniable_shared.errors import DeniableError
from deniable_shared.manifest_upgrade import WHEN_SHORT_RETIRED
from deniable_shared.schema import Schema
from deniable_shared.schema.metric import MIN_EPSILON

_MOST_YEARLY_EPSILON = 100_000


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("schema", help="the schema file")
    add("--devices", type=int, required=True, metavar="N", help="devices that run in one window")
    add(
        "--days",
        type=int,
        metavar="N",
        help=f"the days that an estimate covers; default: {DEFAULT_DAYS} with draws, else a window",
    )
    add(
        "--target-error",
        type=float,
        default=0.01,
        metavar="FRACTION",
        help="the error wanted, as a share or as a fraction of a number's range; default: 0.01",
    )
    add(
        "--yearly-epsilon",
        type=float,
        metavar="EPSILON",
        help="recommend draws, epsilons and weights for this budget, such as 8",
    )
    add("--tell", metavar="A:B", help="the months to tell two shares apart: 3%%:4%%, or 0:0.5%%")
    add("--write", metavar="FILE", help="write the recommended schema, with its comments kept")


def run(arguments: Namespace) -> int:
    _check(arguments)
    file = SchemaFile(arguments.schema)
    schema, is_recommending = file.schema, arguments.yearly_epsilon is not None
    if schema.budget.when_short and not is_recommending:
        raise DeniableError(f"{file.path}: {WHEN_SHORT_RETIRED}")
    is_rationed = is_recommending or schema.budget.draws or schema.mixer
    goal = Goal(
        arguments.devices,
        arguments.days or (DEFAULT_DAYS if is_rationed else None),
        arguments.target_error,
    )
    if not is_recommending:
        both = (schema, file.by_other_route())
        routes = {
            MIXED if each.mixer else ALONE: each
            for each in sorted(filter(None, both), key=lambda each: bool(each.mixer))
        }
        if arguments.tell:
            print(telling_text(routes, Question.parse(arguments.tell), goal.devices))
        else:
            parts = [] if schema.mixer else [plan_text(schema, goal)]
            print(
                *parts, *([routes_text(schema, routes, goal)] if schema.metrics else []), sep="\n\n"
            )
        return 0
    if schema.mixer:
        raise DeniableError("with a mixer every metric answers, so there is no budget to share out")
    before = {each.name: error_of(schema, each, goal) for each in live_private(schema)}
    yearly = Fraction(str(arguments.yearly_epsilon))
    found = allocations(schema, file.mechanisms(), yearly, goal)
    chosen = recommended(found)
    text = file.allocated(yearly, chosen)
    schema = Schema.parse(text, f"{file.path}, with draws")
    ending = "--write FILE writes this schema."
    if arguments.write:
        file.write(arguments.write, text)
        ending = (
            f"Wrote {arguments.write}. Its comments are as they were, so correct any that give the "
            f"old figures.\n`deniable check {arguments.write}` says what it promises."
        )
    print(
        allocation_text(found, chosen, yearly, schema, before),
        plan_text(schema, goal),
        ending,
        sep="\n\n",
    )
    return 0


def _check(arguments: Namespace) -> None:
    if not 1 <= arguments.devices <= 10**12:
        raise DeniableError("--devices must be from 1 to 1,000,000,000,000")
    if not 1e-9 <= arguments.target_error < 1:
        raise DeniableError("--target-error must be a fraction, such as 0.01 for 1%")
    if arguments.days is not None and not 1 <= arguments.days <= MOST_DAYS:
        raise DeniableError(f"--days must be from 1 to {MOST_DAYS:,}")
    yearly = arguments.yearly_epsilon
    if yearly is not None and not MIN_EPSILON <= yearly <= _MOST_YEARLY_EPSILON:
        raise DeniableError(
            f"--yearly-epsilon must be from {MIN_EPSILON} to {_MOST_YEARLY_EPSILON:,}, such as 8"
        )
    if arguments.tell and yearly is not None:
        raise DeniableError("--tell asks about the schema as it is; omit --yearly-epsilon")
    if arguments.write and yearly is None:
        raise DeniableError("--write writes a recommendation; add --yearly-epsilon, such as 8")
