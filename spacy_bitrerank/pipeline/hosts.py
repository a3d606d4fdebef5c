"""The pipelines that a component is in. Sourcing puts one object into several."""

from collections.abc import Sequence
from types import FrameType

from spacy.language import Language
from spacy.tokens import Doc


class Hosts:
    def __init__(self, nlp: Language) -> None:
        self._all = [nlp]

    @property
    def latest(self) -> Language:
        return self._all[-1]

    def add(self, nlp: Language) -> None:
        self._all = [*(each for each in self._all if each is not nlp), nlp]

    def add_caller(self, caller: FrameType) -> None:
        """Add the pipeline, if any, whose method is running in this frame.

        spaCy does not hand a sourced component its new pipeline. All that it does is to set the
        component's name, from `Language._link_components`.
        """
        if isinstance(nlp := caller.f_locals.get("self"), Language):
            self.add(nlp)

    def of(self, docs: Sequence[Doc]) -> Language:
        """The pipeline that made these Docs, or else the latest."""
        own = [nlp for nlp in self._all if docs and nlp.vocab is docs[0].vocab]
        return (own or self._all)[-1]
