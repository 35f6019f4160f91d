"""What building a model from TCGA-PAAD would fetch and take, to be read before agreeing to it."""

import re
import shutil
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import pandas as pd

from pathlens.cohort.tcga import estimate
from pathlens.cohort.tcga.cases import CASE, PROJECT, Case, list_cases
from pathlens.cohort.tcga.folder import WorkFolder
from pathlens.cohort.tcga.gdc import Gdc, GdcFile, api_address, size_on_disk
from pathlens.histology.encoders import ENCODERS, RECOMMENDED_ENCODER, Encoder, find_encoder
from pathlens.histology.network import weights_size
from pathlens.subtype.model import check_folder
from pathlens.subtype.screening import MIN_CLASS
from pathlens.utils.devices import pick_device
from pathlens.utils.errors import PathlensError
from pathlens.utils.files import StrPath, absolute, read_text
from pathlens.utils.progress import Progress
from pathlens.utils.text import format_bytes, format_count, format_duration

MOST_DISK = 19e9
"""For everything that a run writes, the encoder's weights included."""
SPARE_DISK = 1e9
"""Of that, for the tiles that workers cache and the model."""
FEATURE_BYTES = 11e6
"""Of one slide, with the widest encoder."""
_TRAINING_S = 600


@dataclass(frozen=True, eq=False)
class TcgaPlan:
    """What `plan_tcga` found, for `train_from_tcga`. Work that an earlier run did is not counted.

    Attributes
    ----------
    output
        The model's folder.
    encoder
        The image encoder.
    api
        The address of the GDC's API.
    device
        Where to compute.
    overwrite
        Whether an earlier model is replaced.
    download_bytes
        What is still to be fetched, the encoder's weights included.
    disk_bytes
        The most disk space that the run adds at any one time.
    encoding_seconds
        A rough time for one worker on this computer to cut and encode the slides.
    """

    output: Path
    encoder: Encoder
    api: str
    device: str
    overwrite: bool
    download_bytes: int
    disk_bytes: int
    encoding_seconds: float
    _cases: list[Case]
    _folder: WorkFolder
    _room: float
    """For the slides that are on the disk at one time."""

    @property
    def work_dir(self) -> Path:
        """The working folder."""
        return self._folder.path

    @property
    def cases(self) -> pd.DataFrame:
        """Each `case`: `diagnosis`, `annotations`, `rna`, `slides`, and why it is `left_out`."""
        rows = [
            {
                "case": case.barcode,
                "diagnosis": case.diagnosis,
                "annotations": case.annotations,
                "rna": case.counts.barcode if case.counts else "",
                "slides": len(case.slides),
                "left_out": case.left_out,
            }
            for case in self._cases
        ]
        return pd.DataFrame(rows)

    def sentences(self) -> list[str]:
        """The cases, the download, the disk space and the time, in plain words."""
        slides = slides_of(self._cases)
        finished = sum(map(self._folder.is_finished, slides))
        earlier = f"An earlier run finished {finished} of the {len(slides)} slides. "
        slow, fast = (
            format_duration(self._seconds(line))
            for line in (estimate.SLOW_LINE, estimate.FAST_LINE)
        )
        lines = (
            f"{fast} on a line of {estimate.FAST_LINE} Mbit/s, or {slow} at {estimate.SLOW_LINE}"
        )
        table = ENCODERS.get(self.encoder.name)
        advice = (
            f"{self.encoder.title} is not known to have learned from tissue, so the model may be "
            f"at chance. {ENCODERS[RECOMMENDED_ENCODER].title} is recommended. "
        )
        if table and table.gated:  # as the pathology encoders are
            advice = f"The licence of {table.title} is {table.licence}. "
        return [
            _tally(self._cases),
            f"{earlier if finished else ''}To download: {format_bytes(self.download_bytes)}. Each "
            f"slide is deleted once it is encoded, so {format_bytes(self.disk_bytes)} of disk is "
            "enough.",
            f"Time on this computer: roughly {fast if fast == slow else lines}. You can stop at "
            "any time, and go on later.",
            f"{advice}The model is tested on held-out patients, "
            "and makes no calls unless it beats chance.",
        ]

    def _seconds(self, line: float) -> float:
        """Slides are fetched while others are encoded."""
        fetching = estimate.download_seconds(self.download_bytes, line)
        return max(fetching, self.encoding_seconds) + _TRAINING_S


def plan_tcga(
    output: StrPath,
    *,
    encoder: StrPath | Encoder = RECOMMENDED_ENCODER,
    work_dir: StrPath | None = None,
    exclude: StrPath | Iterable[str] = (),
    api: str | None = None,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress | None = None,
) -> TcgaPlan:
    """Check access to the encoder, and list TCGA-PAAD's cases. Only the lists are fetched.

    Parameters
    ----------
    output
        A folder for the model.
    encoder
        The image encoder: a name in `ENCODERS`, or what `find_encoder` takes or returns.
    work_dir
        For the downloads and the features; by default, `output` with `_work` added. Give the same
        one again to resume. A cluster's workers must see it under the same path.
    exclude
        Cases to leave out: their barcodes, or a text file that holds them.
    api
        The address of the GDC's API or of a mirror. By default, the environment variable
        `PATHLENS_GDC_API`, or else the GDC's own.
    device
        `"auto"`, `"cpu"`, or a device of torch's such as `"cuda"`.
    overwrite
        Replace an earlier model in `output`.
    progress
        Hears of the work, and can cancel it.

    Returns
    -------
    TcgaPlan
        Read its `sentences()`, then pass it to `train_from_tcga`.

    Raises
    ------
    PathlensError
        If the encoder is gated and access is lacking, the GDC does not answer, too few cases can
        be used, or the disk is too full.
    """
    progress, output, api = progress or Progress(), absolute(output), api_address(api)
    check_folder(output, overwrite)
    chosen = pick_device(device, progress.warn)
    excluded, encoder = _barcodes(exclude), find_encoder(encoder)
    if encoder.weights:  # workers have another working folder
        encoder = replace(encoder, weights=absolute(encoder.weights))
    place = output.with_name(f"{output.name}_work") if work_dir is None else absolute(work_dir)
    folder = WorkFolder.of(place, encoder)
    progress.report(f"Checking access to {encoder.title}")
    weights, weights_here = weights_size(encoder)
    cases = list_cases(Gdc(api, progress, f"Listing the cases of {PROJECT}"), excluded)
    if sum(not case.left_out for case in cases) < 2 * MIN_CLASS:
        raise PathlensError(
            f"{_tally(cases)} A model needs at least {2 * MIN_CLASS} cases. Check the API's "
            "address, and your list of cases to leave out."
        )

    counts = [case.counts for case in cases if case.counts]
    slides = [file for file in slides_of(cases) if not folder.is_finished(file)]
    small = sum(max(file.size - size_on_disk(folder.counts(file)), 0) for file in counts)
    small += 0 if weights_here or not slides else weights
    large = sum(file.size for file in slides)
    held = sum(min(size_on_disk(folder.slide(file)), file.size) for file in slides)
    lasting = small + FEATURE_BYTES * len(slides) + SPARE_DISK
    # What earlier runs left for good counts towards the bound too.
    every = weights + sum(file.size for file in counts) + FEATURE_BYTES * len(slides_of(cases))
    room = _room(place, slides, MOST_DISK - SPARE_DISK - every, lasting - held)
    return TcgaPlan(
        output,
        encoder,
        api,
        device,
        overwrite,
        small + large - held,
        round(lasting + max(min(room, large) - held, 0)),
        len(slides) * estimate.slide_seconds(weights, large / (len(slides) or 1), chosen),
        cases,
        folder,
        room,
    )


def slides_of(cases: Iterable[Case]) -> list[GdcFile]:
    return [file for case in cases for file in case.slides]


def _room(place: Path, slides: list[GdcFile], allowed: float, other: float) -> float:
    """The bytes of slides that may be held at once: what is allowed and free, but at least one."""
    existing = next(folder for folder in (place, *place.parents) if folder.exists())
    free, largest = shutil.disk_usage(existing).free, max((f.size for f in slides), default=0)
    if free < other + largest:
        raise PathlensError(
            f"The disk of {existing} has {format_bytes(free)} free, and this needs at least "
            f"{format_bytes(other + largest)}. Free some space, or choose another folder."
        )
    return max(min(allowed, free - other), largest)


def _barcodes(exclude: StrPath | Iterable[str]) -> set[str]:
    if isinstance(exclude, str | PathLike):
        is_barcode = isinstance(exclude, str) and re.fullmatch(rf"{CASE}[\w-]*", exclude.upper())
        exclude = [str(exclude) if is_barcode else read_text(absolute(exclude))]
    found = [re.findall(CASE, text.upper()) for text in exclude]
    if not all(found):
        raise PathlensError(
            "Name the cases to leave out by their barcodes, which look like TCGA-AB-1234."
        )
    return {barcode for barcodes in found for barcode in barcodes}


def _tally(cases: list[Case]) -> str:
    reasons = Counter(case.left_out for case in cases)
    used = reasons.pop("", 0)
    others = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
    rest = f" Left out: {others}." if others else ""
    return (
        f"{used} of {PROJECT}'s {format_count(len(cases), 'case')} can be used, with "
        f"{format_count(len(slides_of(cases)), 'slide')}.{rest}"
    )
