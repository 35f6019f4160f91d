"""The manual builds without warnings, and its examples work as they stand."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import tifffile
from made_up import sections
from markdown.extensions.toc import slugify
from typer.main import get_command

import pathlens
from pathlens.cli import commands

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def options(command):
    if hasattr(command, "commands"):
        return [name for inner in command.commands.values() for name in options(inner)]
    return [name for param in command.params for name in param.opts if name.startswith("--")]


def test_it_builds_without_warnings(tmp_path):
    build = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path]
    built = subprocess.run(build, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    reference = (tmp_path / "api.html").read_text("utf-8")
    assert [name for name in pathlens.__all__ if f'id="pathlens.{name}"' not in reference] == []
    listed = (tmp_path / "reference" / "commands.html").read_text("utf-8")
    assert [name for name in options(get_command(commands())) if name not in listed] == []


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md"])
def test_links_into_the_manual_lead_somewhere(name):
    links = re.findall(r"\]\((docs/[^)#]+)#?([^)]*)\)", (ROOT / name).read_text("utf-8"))
    assert links
    for path, anchor in links:
        assert (ROOT / path).is_file(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", (ROOT / path).read_text("utf-8"), re.M)
            assert anchor in [slugify(heading, "-") for heading in headings], (path, anchor)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sections.write_space_ranger(section := sections.visium(), tmp_path / "sample" / "outs")
    tifffile.imwrite("scan.tif", sections.picture(section))
    names = {}
    for example in blocks(page, "python"):
        exec(compile(example, page.name, "exec"), names)
    assert "pathlens" in names


def test_commands_are_given_with_options_that_exist():
    text = "".join(block for page in PAGES for block in blocks(page, "sh")).replace("\\\n", "")
    lines = re.findall(r"^pathlens (.*)", text, re.M)
    assert len(lines) > 20
    for line in lines:
        command, words = get_command(commands()), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context(line, words).params, line
