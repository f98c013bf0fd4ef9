"""`.ninja_log`: `# ninja log vN`, then start ms, end ms, mtime, output and a hash, separated by tabs.

Builds append without a separator and restart the clock, so only each output's last line means anything.
The hash is of no use here: it covers absolute paths, and its function changed in version 7.
"""

import re

from buildimpact.inputs.builds.warnings import Warnings
from buildimpact.inputs.named_files import text_of
from buildimpact.model.paths import joined
from buildimpact.sources.source import Member

_HEADINGS = [f"# ninja log v{version}" for version in (5, 6, 7)]
_STAMP = re.compile(r"^\d+\t\d+\t(\d{1,20})\t([^\t\n]+)\t", re.MULTILINE)


def read_log(member: Member, warnings: Warnings) -> dict[str, float]:
    """Seconds by output, as the manifest spells it."""
    lines = filter(str.strip, text_of(member).split("\n"))
    heading = next(lines, "").strip()
    if heading not in _HEADINGS:
        warnings.add("log_unreadable", member.label)
        return {}
    seconds = {}
    for line in lines:
        try:
            start_ms, end_ms, _mtime, output, _command_hash = line.split("\t")
            duration_ms = int(end_ms) - int(start_ms)
        except ValueError:
            # Logs that were joined repeat the heading.
            if line.strip() not in _HEADINGS:
                warnings.add("log_unreadable", member.label)
            continue
        if 0 <= duration_ms < 1 << 32:
            seconds[output] = duration_ms / 1000
    return seconds


def read_stamps(member: Member, build_dir: str) -> dict[str, int]:
    """By absolute output, a time at which its step last ran. These serve only to put steps in order."""
    return {joined(build_dir, output): int(stamp) for stamp, output in _STAMP.findall(text_of(member))}
