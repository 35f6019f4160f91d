"""Make the pictures in docs/images from the shipped demo section.

Run it on a screen of at least 1440 x 900, or under `xvfb-run -a -s "-screen 0 1440x900x24"`.
"""

import argparse
from pathlib import Path

import napari
import numpy as np
from PIL import Image
from qtpy.QtCore import QEventLoop, QTimer

from pathlens import keys
from pathlens.errors import PathlensError
from pathlens.gui.app import start
from pathlens.gui.workspace import Workspace


def pause(seconds: float) -> None:
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


def save(viewer: napari.Viewer, path: Path) -> None:
    pause(2)
    picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
    picture.save(path, optimize=True)
    print(f"{path}: {path.stat().st_size / 1e6:.2f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs" / "images")
    folder = parser.parse_args().out
    folder.mkdir(parents=True, exist_ok=True)

    viewer = napari.Viewer(title="PathLens")
    viewer.theme = "dark"
    start(viewer, demo=True)
    viewer.window.resize(1440, 900)
    workspace = Workspace.of(viewer)
    workspace.opener.wait()
    workspace.analyst.wait()
    if (result := workspace.result) is None:
        raise PathlensError("The demo gave no domains; run `pathlens demo` to see why.")

    # A typical spot of the domain whose attention departs most from the section's.
    attention = result.adata.obsm[keys.ATTENTION]
    scores = attention / attention.mean()
    domain, pathway = scores.groupby(result.codes).mean().stack().idxmax()
    members = np.flatnonzero(result.codes == domain)
    spot = members[np.argsort(scores[pathway].to_numpy()[members])[len(members) * 3 // 4]]
    workspace.pick(int(spot))
    save(viewer, folder / "demo.png")

    viewer.theme = "light"
    workspace.map(keys.ATTENTION, result.standout.at(spot).index[0])
    save(viewer, folder / "pathway.png")
    viewer.close()


if __name__ == "__main__":
    main()
