"""Takes the names of files and folders, which often hold a patient's, out of a batch's summary."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pathlens.cohort.plan import PLACES, Outcome, Plan
from pathlens.cohort.tasks import BatchTask
from pathlens.io.archives import FileTree
from pathlens.io.discover import find_sample
from pathlens.io.file_names import file_role, folder_role, is_archive, unpacked_name
from pathlens.utils.errors import PathlensError

HIDDEN = "[name removed]"
_AFTER_SAMPLE = r"[_.-]?(?:filtered|raw|tissue|matrix|barcodes|features|spatial)"
# The samples that a message offers may be named only inside a file.
_CHOICES = r"(?<=\d samples: ).*(?=\. Choose one of them as)|(?<=has no sample ).*(?=\.$)"
_OTHER_PATH = r"""(?<![^\s"'(=])(?:~|[A-Za-z]:)?[\\/][^\s"']*[^\s"'.,:;)]"""


def redacted(
    outcomes: list[Outcome], tasks: list[BatchTask], plan: Plan, cohort: Path
) -> list[Outcome]:
    """The outcomes with no path and no input's name in their messages. The samples' names stay."""
    failed = {outcome.sample for outcome in outcomes if outcome.message}
    if not failed:
        return outcomes
    settings = (Path(text) for name in PLACES if (text := getattr(plan, name)))
    paths, names = [cohort, *filter(Path.is_absolute, settings)], set[str]()
    for task in tasks:
        if task.row.name in failed:
            paths += [task.output.parent, *_inputs(task, names)]
    names.update(name for path in paths for name in _names(path))
    # Whole paths first, as those with spaces have no other end that could be told.
    folders = {str(place) for path in paths for place in (path, *path.parents) if place.name}
    hiding = (
        re.compile(_CHOICES),
        re.compile(rf"""(?:{_any_of(folders)})(?:[^\s"']*[^\s"'.,:;)])?|{_OTHER_PATH}"""),
        re.compile(rf"(?<!\w)(?:{_any_of(names - failed - {''})})(?!\w)"),
    )
    for pattern in hiding:
        outcomes = [replace(one, message=pattern.sub(HIDDEN, one.message)) for one in outcomes]
    return outcomes


def _inputs(task: BatchTask, samples: set[str]) -> Iterator[Path]:
    """A sample's files, with those beside them in its folder. Adds to the names in `samples`."""
    row = task.row
    yield from filter(None, (row.path, row.image))
    with suppress(OSError):
        yield from (path for path in row.path.glob("*") if path.is_file())
    samples.update((row.sample or "").split("/"))
    tree = FileTree()
    with suppress(PathlensError, OSError):
        found = find_sample(row.path, row.sample, tree)
        samples.update((found.name, *found.libraries))
        yield from found.files
    yield from (file for file in tree.packed_files if file_role(file.name)[0] or is_archive(file))


def _names(path: Path) -> set[str]:
    """As messages quote a file: with and without its endings, or by the sample that it names."""
    sample, *_ = re.split(_AFTER_SAMPLE, path.name)
    named = (file_role(path.name)[1], folder_role(path)[1], unpacked_name(path))
    return {path.name, path.stem, path.name.partition(".")[0], sample, *named} - {""}


def _any_of(texts: set[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"
