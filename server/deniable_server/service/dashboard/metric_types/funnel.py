"""A funnel: the share that reached each step, and the conversion from each step to the next."""

from collections.abc import Callable, Sequence

from deniable_server.query.estimate_types import Conversion, Interval
from deniable_server.query.replies import Comparison, Section
from deniable_server.service.dashboard.display import Display
from deniable_server.service.dashboard.figures.base import Figure
from deniable_server.service.dashboard.figures.funnel import funnel
from deniable_server.service.dashboard.shown import (
    ShownDifference,
    ShownEstimate,
    exact_share,
    no_number,
    number_writer,
    shown_gap,
    shown_interval,
)
from deniable_server.service.dashboard.value_list import MOST_FOLLOWED, RowT, ValueList, spread
from deniable_server.text.reply_text import is_sound, weakest_step_text
from deniable_shared.number_text import counted

_MOST_NAMED = 3


class FunnelDisplay(Display):
    title = "Share that reached each step"
    noun = "step"
    derived_noun = "conversion"
    parts = ("estimates", "conversions")
    is_paged = False

    def arranged(self, rows: Sequence[RowT], order: Callable[[RowT], float]) -> Sequence[RowT]:
        return rows[1:]  # every report reached the first step

    def broken_down(self, section: Section, names: Sequence[str]) -> list[ShownEstimate]:
        return [*self.followed(section, names), *self.derived(section)[1:]]

    def followed_names(self, values: ValueList[Interval]) -> list[str]:
        return spread([row["name"] for row in values.rows], MOST_FOLLOWED)

    def lead(self, section: Section) -> str:
        return weakest_step_text(section)

    def derived(self, section: Section) -> list[ShownEstimate]:
        return list(map(self._conversion, section["conversions"]))

    def derived_differences(self, reply: Comparison) -> list[ShownDifference]:
        rows = zip(
            reply["conversions"], self.derived(reply["a"]), self.derived(reply["b"]), strict=True
        )
        return [
            ShownDifference(
                shown_gap(self._conversion(row), row["significant"]),
                a.value,
                b.value,
                row["p_value"],
            )
            for row, a, b in rows
        ]

    def finding(self, reply: Comparison, a: str, b: str) -> list[str]:
        conversions = self.derived_differences(reply)
        if not (clear := [each for each in conversions if not each.gap.in_noise]):
            return []
        verb = "differs" if len(clear) == 1 else "differ"
        return [
            f"{len(clear)} of {counted(len(conversions), 'conversion')} {verb} between {a} and {b}",
            *(
                f"{each.gap.name} is {each.b} for {b}, against {each.a}: {each.gap.value} "
                f"percentage points (likely {each.gap.interval})."
                for each in clear[:_MOST_NAMED]
            ),
        ]

    def figure(self, section: Section, values: ValueList[Interval]) -> Figure:
        first = exact_share(self.name(self.kind.names[0]), 1)._replace(value="100%")
        return funnel([first, *self.shown(values.rows)], self.derived(section))

    def _conversion(self, row: Conversion) -> ShownEstimate:
        name = f"{self.name(row['from'])} → {self.name(row['to'])}"
        estimate, low, high = row["estimate"], row["low"], row["high"]
        if estimate is None or low is None or high is None:
            return no_number(name, "base in the noise", in_noise=True)
        write = number_writer(high - low, is_share=True)
        return shown_interval(name, estimate, low, high, write, in_noise=not is_sound(row))
