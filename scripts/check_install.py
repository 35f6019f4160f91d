"""Install the committed project as users do, outside the checkout, and run the demo each way.

wheel: a wheel goes into an empty environment, and runs without Qt and then under PyQt6.
git: a git URL goes into another, with PySide6.
lowest: the wheel gets the lowest versions of its dependencies that pyproject.toml allows,
and the readers are tested too.

Name some of these ways, or none for all. It needs a display: on a server, run it under xvfb-run.
"""

import os
import subprocess
import sys
import tomllib
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
URL = f"git+{ROOT.as_uri()}"
PIP = ("-m", "pip", "--quiet", "--disable-pip-version-check")
COMMANDS = (
    "pathlens demo --no-gui -o demo.h5ad",
    "pathlens stats demo.h5ad -o tables",
    "pathlens export demo.h5ad -o demo.html",
    "pathlens batch cohort.csv -o results",
    "pathlens demo --subtype --no-gui",
    "pathlens doctor",
    "hf auth --help",  # the messages send people to it
)

EVERY_MODULE = """
import importlib, pkgutil, pathlens

NEED_AN_EXTRA = ["pathlens.export.zarr_store"]
for module in pkgutil.walk_packages(pathlens.__path__, "pathlens."):
    if not module.name.startswith(("pathlens.gui.", "pathlens.__main__", *NEED_AN_EXTRA)):
        importlib.import_module(module.name)
"""

WINDOW = """
import sys, napari, qtpy
from pathlens.gui import COHORT, REVIEW, STATISTICS, SUBTYPE
from pathlens.gui.app import start
from pathlens.gui.docks.window import open_dock

viewer = napari.Viewer()
start(viewer, demo=True)
docks = [open_dock(viewer, name) for name in (COHORT, REVIEW, STATISTICS, SUBTYPE)]
controllers, workspace = docks[0].controllers, docks[0].workspace
controllers.loader.wait()
controllers.analysis.wait()
print(f"{workspace.result.count} domains under {qtpy.API_NAME}")
workspace.current.unsaved = False
viewer.close()
sys.exit(qtpy.API_NAME != sys.argv[1])
"""


class Environment:
    """An empty virtual environment, and a folder to work in."""

    def __init__(self, folder: Path) -> None:
        venv.create(place := folder / "an environment", with_pip=True)
        self.folder, self.tools = folder, place / ("Scripts" if os.name == "nt" else "bin")

    def run(self, tool: str, *words: object, display: bool = True) -> None:
        hidden = ("PYTHONPATH",) if display else ("PYTHONPATH", "DISPLAY", "WAYLAND_DISPLAY")
        variables = {name: value for name, value in os.environ.items() if name not in hidden}
        command = list(map(str, (self.tools / tool, *words)))
        subprocess.run(command, cwd=self.folder, env=variables, check=True)

    def install(self, *requirements: object) -> None:
        self.run("python", *PIP, "install", "--no-compile", *requirements)

    def build_wheel(self) -> Path:
        self.run("python", *PIP, "wheel", "--no-deps", URL)
        return next(self.folder.glob("*.whl"))

    def run_commands(self) -> None:
        (self.folder / "cohort.csv").write_text("path\ndemo.h5ad\n")
        for command in COMMANDS:
            self.run(*command.split(), display=False)


def from_wheel(environment: Environment) -> None:
    environment.install(wheel := environment.build_wheel())
    environment.run_commands()
    environment.install(f"{wheel}[qt]")
    environment.run("python", "-c", WINDOW, "PyQt6")


def from_git(environment: Environment) -> None:
    environment.install(URL, "napari[pyside6]")
    environment.run("python", "-c", WINDOW, "PySide6")


def with_lowest(environment: Environment) -> None:
    """pip cannot choose the lowest versions, so uv does."""
    committed = subprocess.check_output(["git", "show", "HEAD:pyproject.toml"], cwd=ROOT, text=True)
    project = tomllib.loads(committed)["project"]
    environment.install("uv", "pytest", "pytest-xdist", "hypothesis")
    environment.run(
        *("uv", "pip", "install", "--python", environment.tools.parent),
        *("--resolution", "lowest-direct", environment.build_wheel()),
        *project["dependencies"],
        *project["optional-dependencies"]["qt"],
    )
    environment.run("python", "-c", EVERY_MODULE)
    # The demo reads no table and few formats.
    environment.run("python", "-m", "pytest", "--quiet", ROOT / "tests/io", ROOT / "tests/utils")
    environment.run_commands()
    environment.run("python", "-c", WINDOW, "PyQt6")


WAYS = {"wheel": from_wheel, "git": from_git, "lowest": with_lowest}


def main() -> None:
    ways = sys.argv[1:] or list(WAYS)
    if not set(ways) <= set(WAYS):
        sys.exit(__doc__)
    for way in ways:
        with TemporaryDirectory() as folder:
            WAYS[way](Environment(Path(folder)))
    print(f"These ways of installing work: {', '.join(ways)}.")


if __name__ == "__main__":
    main()
