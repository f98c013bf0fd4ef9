"""Compare our answer for an edit with the objects that a real build writes again."""

import time
from pathlib import Path

from tests.support.builds import run
from tests.support.tools import answer

OBJECTS = (".o", ".gch", ".pcm", ".rel", ".pico")


def objects_in(folder):
    """When each was written, by its path in the folder."""
    paths = (
        path for path in Path(folder).rglob("*") if path.suffix in OBJECTS or path.parent.suffix == ".gch"
    )
    return {path.relative_to(folder).as_posix(): path.stat().st_mtime_ns for path in paths if path.is_file()}


def edit(path, text="\n/* edited */\n"):
    """Append to a file. File times advance in ticks of some milliseconds."""
    time.sleep(0.02)
    with open(path, "a") as file:
        file.write(text)
    time.sleep(0.02)


def codes(report):
    """Apart from those about timings."""
    return [each["code"] for each in report["warnings"] if not each["code"].startswith("timings_")]


class RealBuild:
    """A project that `command` builds in `folder`. It is built once at the start."""

    def __init__(self, source, folder=None, command=("make",)):
        self.source, self.folder, self._command = Path(source), Path(folder or source), command
        self.build()

    def build(self):
        """The objects that it wrote."""
        before = objects_in(self.folder)
        run(*self._command, cwd=self.folder)
        return {name for name, written in objects_in(self.folder).items() if before.get(name) != written}

    def report(self, *changed):
        options = [word for path in changed for word in ("--changed", path)]
        return answer("report", self.folder, "--basis", "compiler", *options)

    def compare(self, path, text="\n/* edited */\n"):
        """The units that we say an edit rebuilds, those that then do, and our warnings."""
        report = self.report(path)
        edit(self.source / path, text)
        return report["rebuild"]["units"], len(self.build()), codes(report)
