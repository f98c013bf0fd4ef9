"""The short Markdown account of a change, for a pull request or a job's summary."""

from urllib.parse import quote

from buildimpact.render.document import Items, Line, as_markdown
from buildimpact.render.report import change_blocks, headline, verdict_sentence, warning_items
from buildimpact.schemas.report import DEFAULT_VARIANT, Report

COMMENT_ROWS = 5

_LONGEST_VERDICT = 500


def comment_marker(report: Report) -> str:
    """Each project and variant keeps a comment of its own, so the jobs of a matrix do not overwrite one."""
    return f"<!-- buildimpact {report.project or ''}/{report.variant} -->"


def render_comment(report: Report, link: str | None, most_bytes: int, rows: int = COMMENT_ROWS) -> str:
    """Rows are dropped until it fits. Cutting the text could leave a code span open around a path."""
    names = [each for each in (report.project, report.variant) if each and each != DEFAULT_VARIANT]
    title = Line(f"Build impact{': ' if names else ''}{', '.join(names)}", strong=True)
    commit = f"Commit `{report.commit[:8]}`. " if report.commit else ""
    footer = (
        f"[Full report]({quote(link, safe=':/?=&%+')})" if link else "Judged in the job, and not recorded."
    )

    def framed(markdown: str) -> str:
        return f"{comment_marker(report)}\n{markdown}\n{commit}{footer}\n"

    while rows:
        text = framed(as_markdown([title, *change_blocks(report, rows), *_warnings(report, rows)]))
        if len(text.encode()) <= most_bytes:
            return text
        rows //= 2
    verdict = (verdict_sentence(report.budget) or "")[:_LONGEST_VERDICT]
    return framed(
        as_markdown([title, Line(f"{headline(report)} {verdict} The details are too long to show.")])
    )


def _warnings(report: Report, rows: int) -> list[Items | Line]:
    more = len(report.warnings) - rows
    return [warning_items(report.warnings[:rows]), *([Line(f"And {more:,} more.")] if more > 0 else [])]
