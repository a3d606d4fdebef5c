"""Where the bundled pipelines are."""

from pathlib import Path

FOLDER = Path(__file__).parent
BUNDLED = {"zh": "zh-sm", "zh-sm": "zh-sm"}


def locate(name: str | Path) -> Path:
    """The folder of a bundled pipeline; any other name, and any `Path`, is taken as a path."""
    return FOLDER / BUNDLED[name] if isinstance(name, str) and name in BUNDLED else Path(name)
