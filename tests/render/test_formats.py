import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from buildimpact.render.document import Code, Line, Table, as_markdown, as_text, printable
from buildimpact.render.formats import as_csv
from buildimpact.render.numbers import duration, percent
from buildimpact.schemas.report import HeaderRow

HOSTILE = st.text("ab1.|`*_\\<>[]()!#@&;~-/:\n", min_size=1)


@given(HOSTILE, st.sampled_from([str, Code]))
def test_any_text_survives_markdown_as_text(text, kind):
    markdown = as_markdown([Line("x ", kind(text)), Table("T", ["H", "I"], [[kind(text), "end"]])])

    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    line, _, _, _, cell, end = [token.children for token in tokens if token.type == "inline"]

    assert {child.type for child in line + cell} <= {"text", "code_inline"}
    shown = ["".join(child.content for child in each).replace("\u2060", "") for each in (line, cell, end)]
    assert shown == [f"x {printable(text)}", printable(text), "end"]


def test_a_mention_does_not_notify_anyone():
    assert "@team" not in as_markdown([Line("by @team")])


def test_a_terminal_gets_no_control_characters():
    assert as_text([Table("T", ["Path"], [["a\x1b[2J\n.h"]])]) == "T\n  Path\n  a\\x1b[2J\\n.h\n"


@pytest.mark.parametrize("path", ["=1+1.h", "+a.h", "-a.h", "@a.h", " =a.h"])
def test_a_spreadsheet_gets_no_formula_and_keeps_negative_numbers(path):
    [row] = csv.DictReader(io.StringIO(as_csv(HeaderRow, [HeaderRow(1, path, 2, 0.5, None, None, -3)])))

    assert (row["path"], row["units_delta"], row["compile_seconds"]) == (f"'{path}", "-3", "")


def test_figures_read_as_people_say_them():
    assert [duration(each) for each in (0.565, 42.04, 59.99, 2318.8, 7300)] == [
        "0.56 s",
        "42.0 s",
        "1 min 00 s",
        "38 min 39 s",
        "2 h 01 min",
    ]
    assert [percent(each) for each in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
