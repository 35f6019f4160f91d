"""Have a sample's files on disk for as long as they are being read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from pathlens.io.archives import FileTree
from pathlens.io.discover import find_sample
from pathlens.io.file_names import unpacked_name
from pathlens.io.sample import Sample
from pathlens.utils import limits
from pathlens.utils.atomic import translate_write_errors
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import open_binary, translate_read_errors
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
    gzipped = found.kind == "h5ad" and found.counts.suffix.lower() == ".gz"  # as GEO keeps them
    if not (packed or gzipped):
        yield found
        return
    with TemporaryDirectory(prefix="pathlens-", ignore_cleanup_errors=True) as folder:
        found = _unpack(tree, found, packed, Path(folder), progress)
        if gzipped:
            plain = Path(folder, found.counts.stem)
            with translate_read_errors(found.counts, "a file"), open_binary(found.counts) as source:
                _copy(found.counts, source, plain, progress)
            found = replace(found, matrices=(plain,))
        yield found


def _unpack(
    tree: FileTree, found: Sample, packed: list[Path], folder: Path, progress: Progress
) -> Sample:
    # A file keeps its own name and its folder's, as readers go by both.
    numbers = {place: str(at) for at, place in enumerate({file.parent for file in packed})}
    copies = {
        file: folder / numbers[file.parent] / file.parent.name / unpacked_name(file)
        for file in packed
    }
    targets: dict[Path, Path] = {}
    size = 0
    for file in packed:
        members = tree.members(file)
        targets |= {member: copies[file] / member.relative_to(file) for member in members}
        _check_size(file, size := size + sum(members.values()))
    for member, source in tree.streams(targets):
        _copy(member, source, targets[member], progress)
    changes = {one.name: _moved(getattr(found, one.name), copies) for one in fields(found)}
    if found.image in copies:
        changes |= {"image": None, "packed_image": copies[found.image]}
    return replace(found, **changes)


def _check_size(file: Path, size: int) -> None:
    if size > limits.MAX_UNPACKED_GB * 10**9:
        raise PathlensError(
            f"Unpacking {file.name} would take over {limits.MAX_UNPACKED_GB} GB, which is the "
            "limit. Unpack it yourself, and open what comes out."
        )


def _copy(file: Path, source: IO[bytes], target: Path, progress: Progress) -> None:
    with translate_write_errors(target, _NO_ROOM):
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("xb") as copy:
            while True:
                with translate_read_errors(file, "a packed file"):
                    if not (piece := source.read(2**24)):
                        return
                copy.write(piece)
                _check_size(file, copy.tell())
                progress.report(_STAGE)


def _moved(value: Any, copies: dict[Path, Path]) -> Any:
    if isinstance(value, dict):
        return {_moved(key, copies): _moved(item, copies) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(_moved(item, copies) for item in value)
    return copies.get(value, value)
