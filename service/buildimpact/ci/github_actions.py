"""Feedback through the GitHub Actions runner: annotations, the step's summary and its outputs."""

import re
from collections.abc import Iterator, Mapping

from buildimpact.render.comment import render_comment
from buildimpact.render.document import printable
from buildimpact.render.numbers import counted, duration, size
from buildimpact.render.report import verdict_sentence
from buildimpact.schemas.report import Report

# GitHub shows no more than this for one step.
_ANNOTATIONS_OF_A_LEVEL = 10
_SUMMARY_BYTES = 1 << 20
_SUMMARY_ROWS = 50
_LONGEST_MESSAGE = 2000
_IN_PROPERTY = "%\r\n:,"

# What the runners of GitHub and Azure take for a command in a job's output.
_COMMAND_START = re.compile(r"(?m)^[^\S\n]*:(?=:)|#(?=#(?:vso)?\[)")


def inert(output: str) -> str:
    """Keep a path from reading as a command to the runner."""
    return _COMMAND_START.sub(r"\g<0>\\", output)


def annotations(report: Report, prefix: str) -> Iterator[str]:
    """One for each include at fault. `prefix` leads from the checkout's top to the source root."""
    faults: dict[tuple[str | None, int | None], list[str]] = {}
    for violation in report.budget.violations:
        faults.setdefault((violation.path, violation.line), []).append(violation.message)
    level = "error" if report.budget.blocks else "warning"
    for (path, line), messages in list(faults.items())[:_ANNOTATIONS_OF_A_LEVEL]:
        yield annotation(level, "Over the build budget", " ".join(messages), path and prefix + path, line)
    if (verdict := report.budget).status == "inconclusive" or verdict.blocks_unjudged:
        level = "error" if verdict.blocks_unjudged else "warning"
        yield annotation(level, "Build impact", verdict_sentence(verdict) or "")
    others = [each for each in report.regressions or () if (each.includer, each.line) not in faults]
    for each in others[:_ANNOTATIONS_OF_A_LEVEL]:
        pairs = counted(each.pairs_added, "pair") if each.pairs_added else "a shared pair"
        added = (
            f"{size(each.parsed_bytes_added)} of headers"
            if each.system and each.parsed_bytes_added
            else pairs
        )
        message = f"The include of {each.included} adds {added} to {counted(each.units, 'unit')}."
        if each.parsed_bytes_added and each.seconds_added:
            message += f" A clean build takes about {duration(each.seconds_added)} longer."
        yield annotation("notice", "Build impact", message, prefix + each.includer, each.line)


def annotation(level: str, title: str, message: str, path: str | None = None, line: int | None = None) -> str:
    properties = {"file": path, "line": line if path else None, "title": title}
    listed = ",".join(
        f"{name}={_escaped(str(value), _IN_PROPERTY)}" for name, value in properties.items() if value
    )
    return f"::{level} {listed}::{_escaped(printable(message[:_LONGEST_MESSAGE]), '%')}"


def _escaped(text: str, special: str) -> str:
    return text.translate({ord(each): f"%{ord(each):02X}" for each in special})


def write_step_files(report: Report, link: str | None, environ: Mapping[str, str]) -> None:
    """Append to the summary, within what room is left in it, and to the outputs."""
    if path := environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "ab") as summary:
            room = _SUMMARY_BYTES - summary.tell() - 1
            if len(text := render_comment(report, link, room, _SUMMARY_ROWS).encode()) <= room:
                summary.write(b"\n" + text)
    if path := environ.get("GITHUB_OUTPUT"):
        outputs = {
            "status": report.budget.status,
            "rebuild-units": report.rebuild.units if report.rebuild else "",
            "report-url": link or "",
        }
        with open(path, "a", encoding="utf-8") as file:
            file.writelines(f"{name}={value}\n" for name, value in outputs.items())
