"""The pipelines that a component is in. Sourcing puts one object into several."""

import weakref
from collections.abc import Sequence
from types import FrameType

from spacy.language import Language
from spacy.tokens import Doc


class Hosts:
    """Only the latest is kept alive, as the component must always have one."""

    def __init__(self, nlp: Language) -> None:
        self.latest = nlp
        self._earlier: list[weakref.ref[Language]] = []

    def __getstate__(self) -> list[Language]:
        return self._alive()

    def __setstate__(self, hosts: list[Language]) -> None:
        self.latest, self._earlier = hosts[-1], [weakref.ref(nlp) for nlp in hosts[:-1]]

    def _alive(self) -> list[Language]:
        return [*(nlp for ref in self._earlier if (nlp := ref()) is not None), self.latest]

    def add(self, nlp: Language) -> None:
        self._earlier = [weakref.ref(each) for each in self._alive() if each is not nlp]
        self.latest = nlp

    def of(self, docs: Sequence[Doc]) -> Language:
        """The pipeline that made these Docs, or else the latest."""
        own = [nlp for nlp in self._alive() if docs and nlp.vocab is docs[0].vocab]
        return own[-1] if own else self.latest


def running_in(frame: FrameType) -> Language | None:
    """The pipeline, if any, whose method is running in this frame.

    spaCy does not hand a sourced component its new pipeline. All that it does is to set the
    component's name, from `Language._link_components`.
    """
    owner = frame.f_locals.get("self")
    return owner if isinstance(owner, Language) else None
