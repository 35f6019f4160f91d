"""Look into .zip and .tar archives as into folders, without unpacking. Imports nothing heavy.

A member has the path that it would have if its archive were a folder.
"""

import os
import posixpath
import stat
import tarfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import groupby, islice
from pathlib import Path
from typing import IO, NamedTuple, cast

from pathlens.utils import limits
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import translate_read_errors
from pathlens.utils.progress import Progress

_STEP = 2**24  # bytes between two chances to cancel
_PEEK_BYTES = 2**22
_PEEK_FILES = 2000
_QUICK_BYTES = 2**27

_Info = tarfile.TarInfo | zipfile.ZipInfo
_Reader = tarfile.TarFile | zipfile.ZipFile


class _Member(NamedTuple):
    archive: Path
    info: _Info
    size: int
    offset: int


class FileTree:
    """The folders on disk, and the archives that have been opened."""

    def __init__(self, progress: Progress | None = None) -> None:
        self._progress = progress or Progress()
        self._folders: dict[Path, set[Path]] = {}
        self._members: dict[Path, _Member] = {}

    def open(self, archive: Path) -> None:
        """List an archive, which is a folder from then on."""
        if self.is_dir(archive):
            return
        if sum(place in self._members for place in archive.parents) >= limits.MAX_ARCHIVE_DEPTH:
            raise PathlensError(f"{archive.name} lies too deep in other archives. Unpack them.")
        self._progress.report("Looking through the archive")
        with translate_read_errors(archive, "an archive"), self._reader(archive) as reader:
            listed = list(islice(self._infos(reader), limits.MAX_ARCHIVE_FILES + 1))
        if len(listed) > limits.MAX_ARCHIVE_FILES:
            raise PathlensError(
                f"{archive.name} holds over {limits.MAX_ARCHIVE_FILES:,} files, which is the "
                "limit. Unpack it, and open the folder."
            )
        self._folders[archive] = set()
        for name, info in _files(listed).items():
            if archive not in (path := archive / name).parents:
                continue  # a drive's letter, on Windows
            if isinstance(info, zipfile.ZipInfo):
                self._members[path] = _Member(archive, info, info.file_size, info.header_offset)
            else:
                self._members[path] = _Member(archive, info, info.size, info.offset)
            while path != archive:
                self._folders.setdefault(path.parent, set()).add(path)
                path = path.parent

    def is_dir(self, path: Path) -> bool:
        return path in self._folders or os.path.isdir(path)  # noqa: PTH112 (never raises)

    def is_file(self, path: Path) -> bool:
        return path not in self._folders and (path in self._members or os.path.isfile(path))  # noqa: PTH113

    def is_packed(self, path: Path) -> bool:
        """Whether `path` is in an opened archive, or is one."""
        return path in self._members or path in self._folders

    def entries(self, folder: Path) -> list[Path]:
        """What a folder holds, in order, without what is hidden."""
        found = self._folders[folder] if folder in self._folders else folder.iterdir()
        return sorted(path for path in found if not _is_hidden(path.name))

    @property
    def packed_files(self) -> list[Path]:
        """All in the archives that have been opened."""
        return list(self._members)

    def members(self, path: Path) -> dict[Path, int]:
        """The packed file `path`, or all in that packed folder, with their sizes."""
        if path in self._folders:
            inside = map(self.members, self._folders[path])
            return {file: size for found in inside for file, size in found.items()}
        return {path: self._members[path].size} if path in self._members else {}

    def streams(self, files: Iterable[Path]) -> Iterator[tuple[Path, IO[bytes]]]:
        """Open packed files in turn, going through each archive once."""
        members = {file: self._members[file] for file in files}
        ordered = sorted(members, key=lambda file: (members[file].archive, members[file].offset))
        for archive, group in groupby(ordered, lambda file: members[file].archive):
            with translate_read_errors(archive, "an archive"), self._reader(archive) as reader:
                for file in group:
                    with _open_member(reader, members[file]) as stream:
                        yield file, stream

    @contextmanager
    def _reader(self, archive: Path) -> Iterator[_Reader]:
        with ExitStack() as stack:
            if member := self._members.get(archive):
                outer = stack.enter_context(self._reader(member.archive))
                file = stack.enter_context(_open_member(outer, member))
            else:
                file = stack.enter_context(archive.open("rb"))
            with _read(archive, file) as reader:
                yield reader

    def _infos(self, reader: _Reader) -> Iterator[_Info]:
        if isinstance(reader, zipfile.ZipFile):
            yield from reader.infolist()
            return
        file = cast(IO[bytes], reader.fileobj)
        for info in reader:
            yield info
            for at in range(info.offset_data, reader.offset, _STEP):
                self._progress.check()
                file.seek(at)
                if not file.read(1):
                    raise EOFError("it ends early")
        while file.read(_STEP):  # gzip's checksum comes last
            self._progress.check()


def peek(archive: Path) -> Iterator[str | None]:
    """The paths in an archive that are quick to reach, and then None if there may be more."""
    with archive.open("rb") as file, _read(archive, file) as reader:
        if isinstance(reader, zipfile.ZipFile):
            yield from filter(None, map(_name, reader.infolist()))
            return
        for at, info in enumerate(reader):
            yield from filter(None, [_name(info)])
            # The next name in a compressed .tar is reached only by inflating all before it.
            if at >= _PEEK_FILES or (reader.fileobj is not file and reader.offset > _PEEK_BYTES):
                yield None
                return


def is_quick_to_list(archive: Path) -> bool:
    """Whether all of an archive's names can be had without inflating much."""
    return archive.suffix.lower() in (".zip", ".tar") or archive.stat().st_size < _QUICK_BYTES


def is_damaged(archive: Path) -> bool:
    """Whether an archive fails at the first look, as one whose download broke off may."""
    with suppress(Exception):
        list(peek(archive))
        return False
    return True


def _read(archive: Path, file: IO[bytes]) -> _Reader:
    return zipfile.ZipFile(file) if archive.suffix.lower() == ".zip" else tarfile.open(fileobj=file)


def _open_member(reader: _Reader, member: _Member) -> IO[bytes]:
    if isinstance(reader, tarfile.TarFile):
        return cast(IO[bytes], reader.extractfile(cast(tarfile.TarInfo, member.info)))
    info = cast(zipfile.ZipInfo, member.info)
    if info.flag_bits & 1:
        raise PathlensError(
            f"{member.archive.name} has a password. Unpack it, and open the folder."
        )
    try:
        return reader.open(info)
    except NotImplementedError as error:  # Deflate64, which Windows uses for large files
        raise PathlensError(
            f"{member.archive.name} is compressed in a way that is not read. Unpack it, and open "
            "the folder."
        ) from error


def _files(infos: list[_Info]) -> dict[str, _Info]:
    """Only plain files are ever read. A link stands for the one in the archive that it names."""
    named = {name: info for info in infos if (name := _name(info))}
    files: dict[str, _Info] = {}
    for name, info in named.items():
        if isinstance(info, zipfile.ZipInfo):
            if not stat.S_ISLNK(info.external_attr >> 16):
                files[name] = info
            continue
        if info.issym() or info.islnk():
            start = posixpath.dirname(name) if info.issym() else ""
            info = named.get(posixpath.normpath(posixpath.join(start, info.linkname)), info)
        if isinstance(info, tarfile.TarInfo) and info.isreg():
            files[name] = info
    return files


def _name(info: _Info) -> str:
    """A member's path, or "" for a folder, for macOS's extras and for one that leads outside."""
    if isinstance(info, tarfile.TarInfo):
        name = "" if info.isdir() else info.name
    else:
        name = info.filename.replace("\\", "/")
    parts = [part for part in name.split("/") if part not in ("", ".")]
    unwanted = any(part in ("..", "__MACOSX") or part.startswith("._") for part in parts)
    return "" if unwanted or name.endswith("/") or "\\" in name else "/".join(parts)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"
