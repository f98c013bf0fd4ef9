"""Small projects that are really compiled, patched and run."""

import json
import subprocess
from pathlib import Path

from tests.support.git import Checkout
from tests.support.tools import answer, require

# Enough text that losing a header outweighs any line that an edit adds.
BULK = "// " + "bulk " * 60 + "\n"


def header(*lines):
    return "\n".join(["#pragma once", *lines, BULK])


def source(*lines):
    return "\n".join([*lines, ""])


class Project:
    """A checkout with a compile_commands.json beside it. Sources named `*_other.*` are left out of that."""

    def __init__(self, folder, files, compiler="g++", flags=()):
        self.folder = Path(folder)
        self.checkout = Checkout.create(self.folder / "project")
        self.root = self.checkout.folder
        self.checkout.commit(files)
        self.compiler, self.flags = require(compiler), list(flags)
        self.patch = self.folder / "fix.patch"
        self.build = self.configure("build")

    def sources(self, other=False):
        found = sorted(path for ending in ("c", "cc") for path in self.root.rglob(f"*.{ending}"))
        return [str(path) for path in found if other or not path.stem.endswith("_other")]

    def configure(self, name, *flags, compiler=None):
        build = self.folder / name
        build.mkdir(exist_ok=True)
        words = [*(compiler or [self.compiler]), f"-I{self.root}", *self.flags, *flags]
        entries = [
            {"directory": str(build), "file": path, "arguments": [*words, "-c", path, "-o", f"{number}.o"]}
            for number, path in enumerate(self.sources())
        ]
        (build / "compile_commands.json").write_text(json.dumps(entries))
        return build

    def fix(self, *arguments, builds=None):
        """Run `fix`, and apply its patch."""
        report = answer("fix", *(builds or [self.build]), "--output", self.patch, *arguments)
        assert not self.checkout.git("status", "--porcelain")
        if report["fixes"]:
            self.checkout.git("apply", self.patch)
        return report

    def output(self, *flags):
        """What the program prints. With -DOTHER it is built from all sources."""
        program = self.folder / "program"
        command = [self.compiler, f"-I{self.root}", *self.flags, *flags, *self.sources("-DOTHER" in flags)]
        built = subprocess.run([*command, "-o", program], capture_output=True, text=True)
        assert built.returncode == 0, built.stderr
        return subprocess.run([program], capture_output=True, text=True, check=True).stdout

    def text(self, path):
        return (self.root / path).read_bytes().decode("latin-1")


def reason(report, includer, included):
    return next(
        row["reason"] for row in report["rejected"] if (row["from"], row["to"]) == (includer, included)
    )
