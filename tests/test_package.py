import os
import re
import subprocess
import sys
from pathlib import Path

import anndata
import pytest

import pathlens

ROOT = Path(__file__).parents[1]
HEAVY = {"anndata", "napari", "numpy", "pandas", "qtpy", "scipy", "torch"}


def imported(*arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return set(re.findall(r"\|\s+(\w+)$", log, re.MULTILINE))


def test_help_imports_nothing_heavy():
    loaded = imported("-m", "pathlens", "domains", "--help")
    assert "typer" in loaded
    assert not loaded & HEAVY


def test_training_needs_neither_anndata_nor_napari():
    loaded = imported("-c", "import pathlens.domains.pipeline, pathlens.domains.clustering")
    assert "torch_geometric" in loaded
    assert not loaded & {"anndata", "napari", "platformdirs", "qtpy"}


@pytest.mark.parametrize("name", pathlens.__all__)
def test_public_names_resolve_and_are_documented(name):
    assert getattr(pathlens, name).__doc__
    assert any(name in page.read_text(encoding="utf-8") for page in ROOT.glob("docs/*.md"))


def test_only_the_gui_imports_napari_or_qt():
    program = (
        "import importlib, pathlib, sys, pathlens\n"
        "sys.modules.update(dict.fromkeys(['napari', 'qtpy', 'PyQt6', 'PySide6', 'magicgui']))\n"
        "root = pathlib.Path(pathlens.__file__).parent\n"
        "for file in root.rglob('[a-z]*.py'):\n"
        "    if (parts := file.relative_to(root).with_suffix('').parts)[0] != 'gui':\n"
        "        print(importlib.import_module('.'.join(['pathlens', *parts])).__name__)"
    )
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "pathlens.stats.api" in ran.stdout


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site]
    subprocess.run([*install, ROOT], check=True)
    assert (site / "pathlens/napari.yaml").is_file()
    assert sum(file.stat().st_size for file in (site / "pathlens/data").iterdir()) < 12e6

    program = "import pathlens.cli; print(pathlens.__file__); pathlens.cli.main()"
    environment = {k: v for k, v in os.environ.items() if k != "DISPLAY"} | {
        "PYTHONPATH": str(site)
    }
    command = [sys.executable, "-c", program, "demo", "--no-gui", "-o", "demo.h5ad"]
    ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.startswith(str(site))
    result = anndata.read_h5ad(tmp_path / "demo.h5ad")
    assert result.obs["domain"].notna().sum() == 3796
    assert result.obsm["pathway_attention"].shape[1] > 400
