"""Have a sample's files on disk for as long as they are being read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pathlens.io.archives import FileTree
from pathlens.io.discover import find_sample
from pathlens.io.layouts import Sample
from pathlens.utils import limits
from pathlens.utils.atomic import translate_write_errors
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import translate_read_errors
from pathlens.utils.progress import Progress

_STAGE = "Unpacking"
_NO_ROOM = "Free some space there, or unpack the archive yourself and open the folder."


@contextmanager
def open_sample(path: Path, sample: str | None, progress: Progress) -> Iterator[Sample]:
    """The sample at `path`.

    Those of its files that lie in archives are copied to a temporary folder, which only the user
    can read and which is deleted when the block ends.
    """
    tree = FileTree(progress)
    found = find_sample(path, sample, tree)
    packed = [file for file in found.files if tree.is_packed(file)]
    if not packed:
        yield found
        return
    sizes = {member: size for file in packed for member, size in tree.members(file).items()}
    if (total := sum(sizes.values())) > limits.MAX_UNPACKED_GB * 10**9:
        raise PathlensError(
            f"{path.name} would unpack to {total / 10**9:,.0f} GB, and the limit is "
            f"{limits.MAX_UNPACKED_GB} GB. Unpack it yourself, and open the folder."
        )
    with TemporaryDirectory(prefix="pathlens-", ignore_cleanup_errors=True) as folder:
        # A file keeps its own name and its folder's, as readers go by both.
        numbers = {place: str(at) for at, place in enumerate({file.parent for file in packed})}
        copies = {file: Path(folder, numbers[file.parent], *file.parts[-2:]) for file in packed}
        targets = {
            member: copies[file] / member.relative_to(file)
            for file in packed
            for member in tree.members(file)
        }
        _copy(tree, targets, total, progress)
        changes = {one.name: _moved(getattr(found, one.name), copies) for one in fields(found)}
        if found.image in copies:
            changes |= {"image": None, "packed_image": copies[found.image]}
        yield replace(found, **changes)


def _copy(tree: FileTree, targets: dict[Path, Path], total: int, progress: Progress) -> None:
    done = 0
    for member, source in tree.streams(targets):
        with translate_write_errors(target := targets[member], _NO_ROOM):
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("xb") as copy:
                while True:
                    with translate_read_errors(member, "a file in an archive"):
                        if not (piece := source.read(2**24)):
                            break
                    done += copy.write(piece)
                    progress.report(_STAGE, done // 2**20, total // 2**20)


def _moved(value: Any, copies: dict[Path, Path]) -> Any:
    if isinstance(value, dict):
        return {_moved(key, copies): _moved(item, copies) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(_moved(item, copies) for item in value)
    return copies.get(value, value)
