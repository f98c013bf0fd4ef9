"""The manual's links and commands lead somewhere, and the program does not depend on the manual."""

import ast
import re

import pytest

from tests.manual.reference import commands, options
from tests.support.tools import PROJECT_ROOT

README = PROJECT_ROOT / "README.md"
PAGES = sorted(PROJECT_ROOT.glob("docs/**/*.md"))
PACKAGE = PROJECT_ROOT / "service/buildimpact"

each_page = pytest.mark.parametrize(
    "page", [README, *PAGES], ids=lambda page: page.relative_to(PROJECT_ROOT).as_posix()
)


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8"))


def links(page):
    """The file and the anchor of each link within the repository."""
    for path, anchor in re.findall(r"\]\(([^():#]*)#?([^():]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]

    assert broken == []


def test_the_readme_leads_to_every_page():
    listed = {target for target, _ in links(README) if target.suffix == ".md"}
    below = {target for page in listed for target, _ in links(page) if target.parent.name == "inputs"}

    assert [page.name for page in PAGES if page not in listed | below] == []


@each_page
def test_the_commands_of_examples_have_the_flags_that_they_use(page):
    flags = {
        each.command_path: {name for flag in options(each) for name in (*flag.opts, *flag.secondary_opts)}
        for each in commands()
    }
    unknown = [
        f"{command} {word}"
        for command, known in flags.items()
        for arguments in re.findall(rf"{command} ([^\n`|&#\")]*)", page.read_text(encoding="utf-8"))
        for word in arguments.split()
        if word.startswith("--") and word.partition("=")[0] not in known
    ]

    assert unknown == []


def texts_for_users(path):
    """A template's whole text. Of a module, every string but the docstrings that are not shown as help."""
    text = path.read_text(encoding="utf-8")
    if path.suffix != ".py":
        return [text]
    nodes = list(ast.walk(ast.parse(text)))
    shows_docstrings = {"cli", "routes"}.intersection(path.relative_to(PACKAGE).parts)
    hidden = set() if shows_docstrings else {node.value for node in nodes if isinstance(node, ast.Expr)}
    return [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in hidden]


def test_no_message_cites_a_page_that_an_installed_program_lacks():
    citation = re.compile(
        rf"docs/[\w/-]+\.md|\b({'|'.join(re.escape(page.name) for page in [README, *PAGES])})"
    )
    suspects = [
        path
        for path in PACKAGE.rglob("*")
        if path.suffix in (".py", ".html", ".js") and citation.search(path.read_text(encoding="utf-8"))
    ]

    assert [path.name for path in suspects if any(map(citation.search, texts_for_users(path)))] == []
