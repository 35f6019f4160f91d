"""One sample's share of a batch, and the manifest that tells whether its output is current."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import h5py
from anndata.io import read_elem

from pathlens import __version__
from pathlens.cohort.folder_rows import rows_in
from pathlens.cohort.plan import PLACES, Outcome, Plan, State
from pathlens.io.cohort_table import CohortRow, read_cohort
from pathlens.io.discover import source_files
from pathlens.io.file_names import is_archive
from pathlens.utils import keys
from pathlens.utils.atomic import atomic_write, check_free
from pathlens.utils.errors import PathlensError, not_among
from pathlens.utils.slide_formats import looks_like_features, looks_like_slide

_ENDINGS = {
    "domains": ".h5ad",
    "embed": ".h5",
    "extend": "_extended.h5ad",
    "subtype": "_subtype.h5ad",
}
_KEPT_FIELDS = ("spots", "domains", "call", "seconds", "message", "fitted_with")


@dataclass(frozen=True)
class BatchTask:
    row: CohortRow
    analysis: str
    """The plan's task, with "auto" settled for this sample."""
    is_slide: bool
    output: Path
    recipe: str
    """The settings, the program's version and the input files that the output is made from."""
    chosen: bool = True
    """One that is not is left as it is, whatever it was made from."""

    def outcome(self, state: State, message: str = "", **fields: Any) -> Outcome:
        return Outcome(self.row.name, self.output, state, message, **fields)

    def saved_outcome(self) -> Outcome:
        """Whether an earlier run has done this. A result that was reviewed since still counts."""
        manifest = self._read_manifest()
        if not manifest.get("output") or not self._opens():
            return self.outcome(State.WAITING)
        # Older manifests hold the recipe in full.
        current = manifest["recipe"] in (self._digest, self.recipe) or not self.chosen
        kept = {field: manifest[field] for field in _KEPT_FIELDS if field in manifest}
        if self.analysis == "subtype" and manifest["output"] != _version(self.output):
            kept |= call_fields(self._saved_call())  # the tumour may have been marked since
        return self.outcome(State.SKIPPED if current else State.OUTDATED, **kept)

    def check(self, overwrite: bool) -> None:
        """Only what a batch wrote, and nobody has changed, is replaced unasked."""
        manifest = self._read_manifest()
        changed = manifest.get("output") not in (None, _version(self.output))
        if changed and self._opens() and not overwrite:
            raise PathlensError(
                f"{self.output.name} is out of date, but has been edited since the batch wrote "
                "it. Move it, or ask to overwrite it."
            )
        check_free(self.output, overwrite or bool(manifest))

    @contextmanager
    def writing(self, outcome: Outcome) -> Iterator[None]:
        """Claim the name, as the worker may die between the output and its manifest."""
        earlier = self._read_manifest()
        self._write_manifest({"recipe": self._digest})
        try:
            yield
        except Exception:
            self._write_manifest(earlier)  # or later edits of the earlier result would go unnoticed
            raise
        fields = {field: getattr(outcome, field) for field in _KEPT_FIELDS}
        self._write_manifest(fields | {"recipe": self._digest, "output": _version(self.output)})

    def _write_manifest(self, manifest: dict[str, Any]) -> None:
        with atomic_write(self._manifest_path) as scratch:
            scratch.write_text(json.dumps(manifest), encoding="utf-8")

    @property
    def _digest(self) -> str:
        """The manifests travel with the results, and the recipe names the input files."""
        return hashlib.sha256(self.recipe.encode()).hexdigest()

    @property
    def _manifest_path(self) -> Path:
        return self.output.parent / ".pathlens" / f"{self.output.name}.json"

    def _read_manifest(self) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            return json.loads(self._manifest_path.read_bytes())
        return {}

    def _saved_call(self) -> keys.SubtypeRecord:
        with (
            suppress(OSError, KeyError),
            self.output.open("rb") as opened,
            h5py.File(opened, "r") as file,
        ):
            return read_elem(file[f"uns/{keys.ROOT}/{keys.SUBTYPE}"])
        return {}

    def _opens(self) -> bool:
        # Through Python, as HDF5 refuses a file that the window has open with other locks.
        with suppress(OSError), self.output.open("rb") as opened, h5py.File(opened, "r"):
            return True
        return False


def call_fields(call: keys.SubtypeRecord) -> dict[str, str]:
    """An outcome's `call`, and as its `message` why to doubt that or why there is none."""
    said = filter(None, [call.get("doubt", ""), *call.get("reasons", ())])
    return {"call": str(call.get("call", "")), "message": " ".join(said)}


def tasks_for(
    cohort: Path, folder: Path, plan: Plan, samples: Collection[str] | None = None
) -> list[BatchTask]:
    """One task for each sample, chosen or not. Nothing is read but the files' sizes and dates."""
    if cohort.is_dir() and folder.is_dir() and cohort.samefile(folder):
        raise PathlensError("The results would be taken for samples. Save them in another folder.")
    places = {name: Path(getattr(plan, name) or "") for name in PLACES}
    files = {name: _versions(_within(at)) for name, at in places.items() if at.is_absolute()}
    tasks, taken = [], set()
    is_table = not (cohort.is_dir() or is_archive(cohort))
    for row in read_cohort(cohort).rows if is_table else rows_in(cohort, folder):
        is_slide = looks_like_features(row.path) or looks_like_slide(row.path)
        analysis = plan.task if plan.task != "auto" else "embed" if is_slide else "domains"
        name = re.sub(r"[^\w.-]+", "_", row.name).strip("._")[:80]
        if not name or name.casefold() in taken:
            name = f"{name}_line_{row.line}"
        taken.add(name.casefold())
        own = [analysis, row.sample, row.microns_per_pixel, _versions(_inputs(row, is_slide))]
        if analysis in ("extend", "subtype") and row.annotations:
            own.append(_version(row.annotations))
            own += filter(None, [row.drawn_on])
        settings = plan.settings(analysis, is_slide)
        recipe = json.dumps([__version__, settings, [files.get(key) for key in settings], *own])
        output = folder / f"{name}{_ENDINGS[analysis]}"
        chosen = samples is None or row.name in samples
        tasks.append(BatchTask(row, analysis, is_slide, output, recipe, chosen))
    names = [task.row.name for task in tasks]
    if unknown := sorted(set(samples or ()) - set(names)):
        raise not_among(f"The cohort has no sample {unknown[0]}", names)
    joint = {task.output: task.recipe for task in joint_tasks(tasks, plan)}
    recipe = json.dumps([*joint.values()])
    return [replace(task, recipe=recipe) if task.output in joint else task for task in tasks]


def joint_tasks(tasks: list[BatchTask], plan: Plan) -> list[BatchTask]:
    """Those that are fitted together."""
    return [task for task in tasks if plan.together and task.chosen and not task.is_slide]


def _inputs(row: CohortRow, is_slide: bool) -> Iterator[Path | None]:
    yield row.image
    if is_slide:
        yield from _within(row.path)
        return
    with suppress(PathlensError, OSError):  # reading it will say what is wrong
        for file in source_files(row.path, row.sample):
            yield from file.rglob("*") if file.is_dir() else [file]


def _within(path: Path) -> Iterator[Path]:
    return path.iterdir() if path.is_dir() else iter([path])


def _versions(files: Iterator[Path | None]) -> list[str]:
    return sorted(_version(file) for file in files if file)


def _version(path: Path) -> str:
    with suppress(OSError):
        stat = path.stat()
        return f"{path.name}, {stat.st_size} bytes, {stat.st_mtime_ns} ns"
    return ""
