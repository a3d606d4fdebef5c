"""The settings of each way to improve labels, and their usual combinations."""

from dataclasses import dataclass
from enum import StrEnum
from math import isfinite

from ...errors import BitrerankError


class Distance(StrEnum):
    l1 = "l1"
    hellinger = "hellinger"
    jensen_shannon = "jensen-shannon"
    #: What a merge loses of the mutual information between the two sides' labels.
    information = "information"


@dataclass(frozen=True)
class Collapsing:
    """Merging stops at the first limit that it meets. With none, `keep` is `DEFAULT_KEEP`."""

    distance: str = Distance.l1
    #: Whether distances are measured once, and not again after each merge.
    at_once: bool = False
    #: The share of the mutual information between the two sides' labels that must remain.
    keep: float | None = None
    #: Stop when there are no more joint labels than this.
    labels: int | None = None
    max_distance: float | None = None
    merges: int | None = None

    def __post_init__(self) -> None:
        if self.distance not in list(Distance):
            raise BitrerankError(
                f"{self.distance!r} is no distance. Choose from {', '.join(Distance)}."
            )
        object.__setattr__(self, "distance", str(self.distance))
        if (self.keep, self.labels, self.max_distance, self.merges) == (None,) * 4:
            object.__setattr__(self, "keep", DEFAULT_KEEP)
        _check(self, keep=(0, 1), labels=(1, None), max_distance=(0, None), merges=(0, None))


@dataclass(frozen=True)
class Refining:
    #: How far a filler must settle the order: 0 is not at all, and 1 is wholly.
    min_effect: float = 0.6
    #: The chance allowed that any label is split although order does not depend on its fillers.
    significance: float = 0.01

    def __post_init__(self) -> None:
        _check(self, min_effect=(0, 1), significance=(0, 1))


@dataclass(frozen=True)
class Correcting:
    """With no smoothing and a trust of 1, a labelling scores the plain product of its rules."""

    #: What is taken from each rule's count, and shared out by what each side alone suggests.
    smoothing: float = 1.0
    #: How many times better than the parser's label another must score.
    trust: float = 100.0
    max_rounds: int = 50

    def __post_init__(self) -> None:
        _check(self, smoothing=(0, None), trust=(1, None), max_rounds=(1, None))


DEFAULT_KEEP = 0.9
Step = Correcting | Collapsing | Refining
STEPS: dict[str, type[Step]] = {"correct": Correcting, "collapse": Collapsing, "refine": Refining}
COMBINATIONS = {
    "default": "correct,collapse,refine",
    "fine": "collapse,correct",
    "small": "correct,collapse",
}


def steps_named(name: str) -> tuple[Step, ...]:
    """A combination, or steps between commas."""
    names = [each.strip() for each in COMBINATIONS.get(name, name).split(",")]
    if not set(names) <= set(STEPS):
        raise BitrerankError(
            f"{name!r} is no way to relabel. Choose one of {', '.join(COMBINATIONS)}, or put "
            f"commas between any of {', '.join(STEPS)}."
        )
    return tuple(STEPS[each]() for each in names)


def _check(settings: Step, **limits: tuple[float, float | None]) -> None:
    for name, (least, most) in limits.items():
        value = getattr(settings, name)
        if value is not None and not (isfinite(value) and least <= value <= (most or value)):
            allowed = f"from {least} to {most}" if most else f"at least {least}"
            raise BitrerankError(f"{name} is {value}, and must be {allowed}.")
