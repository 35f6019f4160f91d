"""From a fresh clone: `python3 run.py demo` opens the demo, and `python3 run.py test` tests.

Both first make .venv and install the project into it. Further arguments are passed on.
"""

import os
import shutil
import subprocess
import sys
import venv
from ctypes.util import find_library
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")

# What Qt and OpenGL need on Linux, and the Debian or Ubuntu packages that provide it.
LIBRARIES = {
    "GL": "libgl1",
    "EGL": "libegl1",
    "GLX_mesa": "libglx-mesa0 libgl1-mesa-dri",
    "glib-2.0": "libglib2.0-0",
    "dbus-1": "libdbus-1-3",
    "fontconfig": "libfontconfig1 fonts-dejavu-core",
    "xkbcommon-x11": "libxkbcommon-x11-0",
    "xcb-cursor": "libxcb-cursor0",
    "xcb-icccm": "libxcb-icccm4",
    "xcb-image": "libxcb-image0",
    "xcb-keysyms": "libxcb-keysyms1",
    "xcb-render-util": "libxcb-render-util0",
    "xcb-shape": "libxcb-shape0",
    "xcb-xinerama": "libxcb-xinerama0",
}
TEST_PROGRAMS = {
    "xvfb-run": "xvfb",
    "xauth": "xauth",
    "mcl": "mcl",
    "chromium": "chromium",
    "h5dump": "hdf5-tools",
}


def call(*command):
    if status := subprocess.call(list(map(str, command)), cwd=ROOT):
        sys.exit(status)


def install_system_packages(testing):
    missing = [package for name, package in LIBRARIES.items() if not find_library(name)]
    if testing:
        missing += [package for name, package in TEST_PROGRAMS.items() if not shutil.which(name)]
    packages = " ".join(missing).split()
    if not packages:
        return
    install = ["apt-get", "install", "--no-install-recommends", *packages]
    if os.geteuid() != 0 or not shutil.which("apt-get"):
        sys.exit(
            "Some system packages are missing. Install them, or your distribution's equivalents, "
            f"and run this again:\n  sudo {' '.join(install)}"
        )
    os.environ["DEBIAN_FRONTEND"] = "noninteractive"
    call("apt-get", "update", "-qq")
    call(*install, "-y", "-qq")


def install_project(extras):
    stamp = ENVIRONMENT / f"installed-{extras}"
    wanted = (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Installing into .venv; the first time takes a few minutes.", flush=True)
    if not PYTHON.exists():
        try:
            venv.create(ENVIRONMENT, with_pip=True)
        except (subprocess.CalledProcessError, SystemExit):
            shutil.rmtree(ENVIRONMENT, ignore_errors=True)
            sys.exit("Python's venv module is incomplete. Run: sudo apt-get install python3-venv")
    call(PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", "--editable", f".[{extras}]")
    # pip would compile on one core, and the libraries' own tests too. Like pip, pass over failures.
    compiling = ["-m", "compileall", "-qq", "-j0", "-x", r"site-packages.*[/\\]tests[/\\]"]
    subprocess.call([PYTHON, "-W", "ignore", *compiling, ENVIRONMENT])
    stamp.write_bytes(wanted)


def main():
    action, *arguments = sys.argv[1:] or [""]
    if action not in ("demo", "test"):
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("napari-pathlens needs Python 3.11 or later.")
    linux, testing = sys.platform == "linux", action == "test"
    if linux and "--no-gui" not in arguments:
        install_system_packages(testing)
    install_project("qt,test" if testing else "qt")
    if testing:
        # Two processes that each took every core would mostly wait for one another.
        for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
            os.environ.setdefault(name, str(max(1, (os.cpu_count() or 1) // 2)))
        screen = ["xvfb-run", "-a", "-s", "-screen 0 1440x900x24"] if linux else []
        call(*screen, PYTHON, "-m", "pytest", "--numprocesses=2", *arguments)
    else:
        call(PYTHON, "-m", "pathlens", "demo", *arguments)


if __name__ == "__main__":
    main()
