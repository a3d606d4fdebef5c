"""Which file each input's output goes to."""

from pathlib import Path

from ..errors import BitrerankError
from ..files import STANDARD_OUTPUT, check_apart


def is_stream(path: Path) -> bool:
    """Whether this is a pipe or a device, which can be neither read twice nor replaced."""
    if str(path) in STANDARD_OUTPUT:
        return True
    return path.exists() and not (path.is_file() or path.is_dir())


def destinations(source: Path, output: Path, suffix: str) -> dict[Path, Path]:
    """A file's is `output`. Those of a folder's files keep their paths, and gain the suffix."""
    if is_stream(source) or not source.is_dir():
        if not is_stream(output) and output.is_dir():
            raise BitrerankError(f"{output}: this is a folder. Name a file to write to.")
        return {source: output}
    if is_stream(output) or output.is_file():
        raise BitrerankError(f"{source}: this is a folder. Name one for its outputs with -o.")
    check_apart(source, output)
    found = {path: output / f"{path.relative_to(source)}{suffix}" for path in _files(source)}
    if not found:
        raise BitrerankError(f"{source}: this folder has no files.")
    _check_distinct(found)
    # In the working folder, a file named - would be taken for standard input.
    return {path.absolute() if is_stream(path) else path: place for path, place in found.items()}


def _files(folder: Path) -> list[Path]:
    """Those at any depth that are not hidden. Links to folders are not followed."""
    found = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or is_stream(path.absolute()):
            continue
        if not path.is_dir():
            found.append(path)
        elif not path.is_symlink():
            found += _files(path)
    return found


def _check_distinct(found: dict[Path, Path]) -> None:
    """Many file systems take two names that differ only in case for one."""
    owners: dict[str, Path] = {}
    for source, output in found.items():
        if output.is_dir():
            raise BitrerankError(f"{output}: this is a folder, and {source} needs its name.")
        # A file sorts before the folder that has its name and a suffix.
        own, *above = (
            str(path).casefold() for path in (output.resolve(), *output.resolve().parents)
        )
        for place in filter(owners.__contains__, [own, *above]):
            raise BitrerankError(
                f"{owners[place]} and {source}: their outputs would collide. Rename one."
            )
        owners[own] = source


def check_kept(inputs: list[Path], outputs: list[Path]) -> None:
    """Refuse to write over an input, under any name."""
    read = {path.resolve() for path in inputs if not is_stream(path)}
    for output in outputs:
        if not is_stream(output) and output.resolve() in read:
            raise BitrerankError(f"{output}: this is an input. Name another output.")
