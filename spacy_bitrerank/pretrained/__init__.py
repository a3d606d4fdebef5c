"""Where the bundled pipelines are."""

from pathlib import Path

FOLDER = Path(__file__).parent
BUNDLED = {"zh": "zh-sm", "zh-sm": "zh-sm"}
#: Where a saved `bitrerank` component keeps the files of its translator and aligner.
SYSTEM_FOLDER = "translation"


def locate(name: str | Path) -> Path:
    """The folder of a bundled pipeline; any other name, and any `Path`, is taken as a path."""
    return FOLDER / BUNDLED[name] if isinstance(name, str) and name in BUNDLED else Path(name)


def locate_system(name: str | Path) -> Path:
    """The translation system inside a pipeline, or the named folder if it is no pipeline."""
    folder = locate(name)
    return next(folder.glob(f"*/{SYSTEM_FOLDER}"), folder)
