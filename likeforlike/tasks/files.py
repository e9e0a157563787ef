"""Write files so that a reader sees each whole or not at all."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from likeforlike.errors import Unwritable

DRAFT = ".draft-"


@contextmanager
def _drafted(beside: Path, contents: Mapping[str, bytes]) -> Iterator[Path]:
    """A folder of complete files, on the same file system as their destination."""
    try:
        beside.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=DRAFT, dir=beside) as scratch:
            draft = Path(scratch) / "files"
            draft.mkdir()
            for name, content in contents.items():
                with (draft / name).open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            yield draft
    except OSError as error:
        raise Unwritable.of(beside, error) from None


def write(folder: Path, contents: Mapping[str, bytes]) -> list[Path]:
    with _drafted(folder, contents) as draft:
        return [(draft / name).replace(folder / name) for name in contents]


def publish(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Make a new folder appear, with all its files, by one rename."""
    with _drafted(folder.parent, contents) as draft:
        draft.rename(folder)


def beside_existing(folder: Path, contents: Mapping[str, bytes], name: str) -> dict[str, bytes]:
    """The same contents, with this one file numbered if writing it would replace a different one."""
    path = folder / name
    for number in count(2):
        if name not in contents or not path.exists() or path.read_bytes() == contents[name]:
            break
        path = (folder / name).with_stem(f"{Path(name).stem}-{number}")
    return {path.name if key == name else key: content for key, content in contents.items()}
