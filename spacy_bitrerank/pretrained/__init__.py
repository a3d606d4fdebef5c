"""Where the bundled pipelines are."""

from pathlib import Path

FOLDER = Path(__file__).parent
BUNDLED = ("zh", "zh-sm")
#: Where a saved `bitrerank` component keeps the files of its translator and aligner.
SYSTEM_FOLDER = "translation"
#: In place of that folder, a file with the name of the bundled pipeline whose system it shares.
SYSTEM_LINK = "translation.link"


def locate(name: str | Path) -> Path:
    """The folder of a bundled pipeline; any other name, and any `Path`, is taken as a path."""
    return FOLDER / name if isinstance(name, str) and name in BUNDLED else Path(name)


def locate_system(name: str | Path) -> Path:
    """The translation system inside a pipeline, or the named folder if it is no pipeline."""
    folder = locate(name)
    found = (system_of(path.parent) for path in folder.glob(f"*/{SYSTEM_FOLDER}*"))
    return next((path for path in found if path.is_dir()), folder)


def system_of(component: Path) -> Path:
    link = component / SYSTEM_LINK
    if link.is_file() and not (component / SYSTEM_FOLDER).is_dir():
        return locate_system(link.read_text("utf-8").strip())
    return component / SYSTEM_FOLDER
