"""What to extract."""

from dataclasses import dataclass
from enum import StrEnum

from ...errors import BitrerankError


class Scheme(StrEnum):
    hiero = "hiero"
    target = "target"
    source = "source"
    joint = "joint"
    samt = "samt"


@dataclass(frozen=True)
class Settings:
    scheme: str = Scheme.joint
    #: The most words and gaps on a side of a rule with gaps. By default 5, or any if `minimal`.
    max_rule: int | None = None
    #: The most words on a side of a rule without gaps.
    max_phrase: int = 10
    #: The most adjacent siblings in a virtual node. 1 means that there are none.
    max_virtual: int = 1
    #: By default 2 for hiero and samt, and otherwise any.
    max_gaps: int | None = None
    #: Whether a rule may be one gap and no word on both sides.
    unary: bool = True
    #: The baseline extractor: one partner for each node, and one rule with gaps for each pair.
    minimal: bool = False
    #: Whether a span that need not be a node must start and end with linked words.
    tight: bool = False
    #: The same for the gaps alone of hiero. It always holds for samt.
    tight_gaps: bool = False
    #: Whether a rule with its links counts once for each sentence pair, and not each instance.
    once_per_pair: bool = False
    #: Whether samt labels the source side too, where that has trees.
    source_labels: bool = True
    #: Whether `NP-SBJ` and `NP-2` stay as they are.
    keep_tags: bool = False

    def __post_init__(self) -> None:
        if self.scheme not in list(Scheme):
            raise BitrerankError(f"{self.scheme!r} is no scheme. Choose from {', '.join(Scheme)}.")
        object.__setattr__(self, "scheme", str(self.scheme))
        for name in ("max_rule", "max_phrase", "max_virtual", "max_gaps"):
            least = int(name != "max_gaps")
            if (value := getattr(self, name)) is not None and value < least:
                raise BitrerankError(f"{name} is {value}, and must be at least {least}.")
        if self.by_spans and (self.minimal or self.max_virtual > 1):
            raise BitrerankError(
                f"The {self.scheme} scheme takes every span, so it has no "
                f"{'minimal rules' if self.minimal else 'virtual nodes'}. Those are for the "
                "target, source and joint schemes."
            )
        if self.minimal and self.max_virtual > 1:
            raise BitrerankError(
                "Virtual nodes overlap, so with them a node has no one minimal rule. Choose "
                "either --minimal or --max-virtual."
            )

    @property
    def by_spans(self) -> bool:
        return self.scheme in (Scheme.hiero, Scheme.samt)

    def labelled(self, *has_trees: bool) -> tuple[bool, bool]:
        """Whether the source side and the target side get labels from their trees."""
        source = self.scheme in (Scheme.source, Scheme.joint)
        target = self.scheme in (Scheme.target, Scheme.joint, Scheme.samt)
        for side, needed, given in zip(
            ("source", "target"), (source, target), has_trees, strict=True
        ):
            if needed and not given:
                raise BitrerankError(
                    f"The {self.scheme} scheme needs {side} trees. Give them, or a parser as "
                    f"--{side}-pipeline, or choose another --scheme."
                )
        return source or (
            self.scheme == Scheme.samt and self.source_labels and has_trees[0]
        ), target
