"""What to say when few runs recorded a value. The terminal imports this without numpy."""

from collections.abc import Iterator

from deniable_server.query.estimate_types import Estimates

FEW_RECORDED = 0.5


def recorded_note(section: Estimates) -> Iterator[str]:
    """It comes first: a share among a few runs reads like a share of all."""
    if not (recorded := section.get("recorded")):
        return
    low, high = (min(max(recorded[end], 0), 1) for end in ("low", "high"))
    if section["estimates"][0]["estimate"] is None and "base" not in section:
        yield (
            f"The runs that recorded a value, {low:.0%} to {high:.0%} of all, are lost in the "
            "noise, so there is no estimate among them. A longer range would have more reports."
        )
    elif recorded["estimate"] < FEW_RECORDED:
        yield (
            f"Only about {max(recorded['estimate'], 0):.0%} of runs recorded a value ({low:.0%} to "
            f"{high:.0%}). The estimates are among those."
        )
