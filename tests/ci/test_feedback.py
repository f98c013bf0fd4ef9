"""Comments, summaries and annotations."""

from urllib.parse import unquote

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from buildimpact.ci.github_actions import annotations, inert, write_step_files
from buildimpact.render.comment import comment_marker, render_comment
from buildimpact.render.document import printable
from buildimpact.schemas.report import Notice, Regression, Report, Verdict, Violation

AWKWARD = st.lists(
    st.sampled_from([*"`*_[]()<>|\\\n\r%,:#@! a", "<img src=x>", "[a](b)", "-->", "%0A", "::error::"]),
    max_size=8,
).map(lambda parts: f"a{''.join(parts)}.h")


def report_of(*paths, enforced=True, override=None):
    violations = tuple(Violation("forbid", f"No {path} here.", path, 3) for path in paths)
    return Report(
        project="engine",
        commit="a" * 40,
        basis="scan",
        complete=True,
        total_units=9,
        total_pairs=20,
        total_headers=0,
        headers=(),
        regressions=tuple(
            Regression(includer=path, included=path, line=line, pairs_added=4, units=2)
            for path in paths
            for line in (3, 5)
        ),
        budget=Verdict("fail", violations, enforced, override),
        warnings=tuple(Notice("odd", f"About {path}.") for path in paths),
    )


@given(AWKWARD)
def test_paths_and_reasons_stay_text_in_a_comment(path):
    comment = render_comment(report_of(path, override=path), "http://host/a(b)", 65_536)

    tokens = MarkdownIt().enable("table").parse(comment)
    inline = [child for token in tokens for child in token.children or ()]
    assert [each.content for each in tokens if each.type == "html_block"] == [
        "<!-- buildimpact engine/default -->\n"
    ]
    assert [each.attrs["href"] for each in inline if each.type == "link_open"] == ["http://host/a%28b%29"]
    assert not {each.type for each in inline} & {"html_inline", "image", "em_open"}
    assert f"{printable(path)}:3" in [each.content for each in inline]


def test_a_comment_is_short_however_much_is_wrong():
    comment = render_comment(report_of(*(f"{number}.h" for number in range(1000))), None, 65_536)

    assert len(comment.splitlines()) < 45
    assert "And 995 more." in comment


@pytest.mark.parametrize("length", [4000, 100_000])
def test_a_comment_fits_the_limit_and_keeps_its_verdict(length):
    report = report_of(*(f"{number}{'é' * length}" for number in range(9)))

    comment = render_comment(report, "http://host/", 65_536)

    assert len(comment.encode()) <= 65_536
    assert comment.startswith(comment_marker(report))
    assert "Over budget." in comment


@given(AWKWARD)
@example("a,line=9::b\n::stop-commands::x%0A.h")
def test_an_annotation_is_one_line_that_names_its_file_exactly(path):
    first = next(annotations(report_of(path), "lib/"))

    properties, _, message = first.removeprefix("::error ").partition("::")
    found = dict(each.split("=", 1) for each in properties.split(","))
    assert first.splitlines() == [first]
    assert (unquote(found["file"]), found["line"]) == (f"lib/{path}", "3")
    assert unquote(message) == f"No {printable(path)} here."


@pytest.mark.parametrize(("enforced", "level"), [(True, "::error"), (False, "::warning")])
def test_annotations_stop_at_what_github_shows(enforced, level):
    lines = annotations(report_of(*(f"{number}.h" for number in range(30)), enforced=enforced), "")

    assert [each.split()[0] for each in lines] == [level] * 10 + ["::notice"] * 10


def test_a_path_in_the_log_is_no_command_to_the_runner():
    assert (
        inert("  ::error::a.h\nb ##[error] ##vso[x] std::c")
        == "  :\\:error::a.h\nb #\\#[error] #\\#vso[x] std::c"
    )


@pytest.mark.parametrize(("room", "written"), [(2000, True), (10, False)])
def test_the_summary_is_appended_within_its_limit(tmp_path, room, written):
    summary = tmp_path / "summary"
    summary.write_bytes(b"x" * (2**20 - room))

    write_step_files(
        report_of(*(f"{number}.h" for number in range(99))), None, {"GITHUB_STEP_SUMMARY": str(summary)}
    )

    assert 2**20 - room <= summary.stat().st_size <= 2**20
    assert ("Over budget" in summary.read_text()) is written
