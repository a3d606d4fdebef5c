"""English: inflections and the spacing of clitics."""

import re

from .profile import Profile

_CLITIC = re.compile(r"n['’]t|['’](s|m|d|re|ve|ll)?|-", re.IGNORECASE)
_ENDING = re.compile(r"(?<=...)(?:ing|ed|(?<![sui])s)$")
_SHORTEST_STEM = 3
# Each group is a word followed by its irregular forms.
_IRREGULAR = {
    form: forms.split()[0]
    for forms in re.split(
        r",\s*",
        """be is are was were been being am, have has had, do does did done doing,
        go goes went gone going, say said, make made, take took taken, come came, see saw seen,
        know knew known, get got gotten, give gave given, find found, think thought, tell told,
        become became, show shown, leave left, feel felt, bring brought, begin began begun,
        keep kept, hold held, write wrote written, stand stood, hear heard, mean meant, meet met,
        run ran, pay paid, sit sat, speak spoke spoken, lead led, grow grew grown, lose lost,
        fall fell fallen, send sent, build built, understand understood, draw drew drawn,
        break broke broken, spend spent, rise rose risen, drive drove driven, buy bought,
        wear wore worn, choose chose chosen, seek sought, throw threw thrown, catch caught,
        win won, fight fought, teach taught, eat ate eaten, sell sold, fly flew flown,
        sing sang sung, shoot shot, strike struck, flee fled, die died dying, use used using,
        man men, woman women, child children, foot feet, tooth teeth""",
    )
    for form in forms.split()[1:]
}


class English(Profile):
    empty_words = frozenset({"a", "an", "the"})

    def stem(self, word: str) -> str:
        """Undo inflection, and the changes of spelling that come with it."""
        if not word.isalpha():
            return word
        stem = _IRREGULAR.get(word) or _ENDING.sub("", word)
        if len(stem) > _SHORTEST_STEM and stem[-1] == "e":
            stem = stem[:-1]
        if len(stem) > _SHORTEST_STEM and stem[-1] == stem[-2]:
            stem = stem[:-1]
        return stem[:-1] + "i" if len(stem) >= _SHORTEST_STEM and stem[-1] == "y" else stem

    def _gap(self, left: str, right: str) -> str:
        return "" if left == "-" or _CLITIC.fullmatch(right) else super()._gap(left, right)


PROFILE = English()
