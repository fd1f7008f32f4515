"""The code and output in the README and the docs are what the product gives."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

import topk
from topk.cli import arguments
from topk.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language, pages=PAGES):
    return [
        pytest.param(block, id=f"{page.name}-{number}")
        for page in pages
        for number, block in enumerate(re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8")))
    ]


@pytest.mark.parametrize("block", blocks("pycon"))
def test_python(block):
    outcome = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(block, {}, "docs", None, 0))
    assert outcome.attempted
    assert not outcome.failed


@pytest.mark.parametrize("block", blocks("console"))
def test_commands(block, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    command, _, shown = block.partition("\n")
    assert main(shlex.split(command.removeprefix("$ topk"))) == 0
    printed = capsys.readouterr().out
    assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


@pytest.mark.parametrize("block", blocks("text", [ROOT / "docs/files.md"]))
def test_layouts(block, tmp_path):
    (tmp_path / "p").write_text(block)
    (tmp_path / "t").write_text("id,label\na.jpg,cat\n")
    apart = "a.jpg" in block or "__label__" in block
    assert topk.evaluate_file(tmp_path / "p", truth=tmp_path / "t" if apart else None, k=2).hits == {1: 0, 2: 1}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_option_is_documented():
    options = set(re.findall(r"--[a-z-]+", arguments.for_files().format_help())) - {"--version"}
    assert not {option for option in options if option not in (ROOT / "docs/command.md").read_text("utf-8")}
