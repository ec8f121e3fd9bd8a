"""The manual's examples run, its links lead somewhere, and it builds as a site."""

import itertools
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import cotjax
from cotjax.cli.arguments import parser

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]

MARKS = {"README.md": [], "docs/guides/language-models.md": pytest.mark.language}

# These take minutes at the size in the manual.
SMALLER = {
    "compare": "--steps 50 --width 16 --batch 8 --count 8 --seeds 1 --test-lengths 4 "
    "--horizon-limit 0",
    "exchange": "--layers 1 --every 2 --steps 50 --width 16 --batch 8 --count 8",
    "benchmark": "--arch lstm --steps 1 --seeds 1 --width 4 --test-lengths 41",
    "sweep": "--seeds 2",
    "faults": "--count 100",
}
# tests/cli runs these two at full size.
WHOLE_EXPERIMENTS = {"reproduce", "ladder"}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page):
    """Each code block's language and text."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def commands(language, text):
    lines = text.replace("\\\n", " ").splitlines() if language == "sh" else []
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("cotjax ")]


def smaller(command):
    flags = SMALLER.get(command[0], "").split()
    if command[0] == "prove" and "transformer" in command:
        flags = ["--steps", "300", "--batch", "32", "--width", "32"]
    pairs = itertools.pairwise([None, *command])
    return [word for before, word in pairs if {before, word}.isdisjoint(flags[::2])] + flags


def is_only_parsed(command):
    needs_a_compiler = getattr(parser().parse_args(command), "platform", None) not in (None, "cpu")
    return needs_a_compiler or "--lm" in command or command[0] in WHOLE_EXPERIMENTS


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_commands_parse(page):
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link
    for block in blocks(page):
        for command in commands(*block):
            assert parser().parse_args(command).command == command[0]


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=MARKS.get(name_of(page), pytest.mark.slow)) for page in PAGES],
    ids=name_of,
)
def test_a_page_runs_from_top_to_bottom(page, cli, capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    names, script = {"__name__": "__main__"}, None
    for (language, text), following in itertools.pairwise([*blocks(page), ("", "")]):
        if file := re.match(r"(?:#|//) ([\w-]+\.\w+)\n", text):
            Path(file[1]).write_text(text, encoding="utf-8")
            script = Path(file[1]) if language == "python" else script
        elif script and language == "python":  # a later block goes on with the same file
            script.write_text(f"{script.read_text(encoding='utf-8')}\n{text}", encoding="utf-8")
        if language == "python":
            exec(text, names)
            printed = capfd.readouterr().out
            if "print(" in text and following[0] == "text":
                assert printed == following[1]
        for command in commands(language, text):
            if not is_only_parsed(command):
                ran = cli(*smaller(command))
                assert ran.status == 0 and ran.out, (command, ran.err)


@pytest.mark.slow
def test_the_site_builds_and_describes_every_public_name(tmp_path):
    build = ["mkdocs", "build", "--strict", "-f", "docs/site/mkdocs.yml", "-d", tmp_path]
    ran = subprocess.run([sys.executable, "-m", *build], cwd=ROOT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    page = (tmp_path / "reference/api.html").read_text(encoding="utf-8")
    described = set(re.findall(r'<h3 id="cotjax\.[\w.]+\.(\w+)"', page))
    assert set(cotjax.__all__) - described == {"__version__"}
    assert "cotjax.__version__" in page
