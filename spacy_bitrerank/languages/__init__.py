"""What is particular to a language. The rest of the package asks `get` and names none."""

from importlib import import_module

from .profile import Profile

_MODULES = {"en": ".en", "zh": ".zh"}


def get(code: str) -> Profile:
    """The profile for a spaCy language code. Any language works with the default one."""
    if code in _MODULES:
        return import_module(_MODULES[code], __name__).PROFILE
    return Profile()
