"""Real builds, and the compilations that they rerun."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

from tests.support.tools import PROJECT_ROOT, require

GENERATORS = ("Ninja", "Unix Makefiles")
CMAKE_SAMPLE = PROJECT_ROOT / "tests/fixtures/cmake-sample"


def run(*command, cwd=None, check=True):
    done = subprocess.run(
        [require(command[0]), *map(str, command[1:])], cwd=cwd, capture_output=True, text=True, timeout=300
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def touch(path):
    """Make a file newer than anything built so far. File times advance in ticks of some milliseconds."""
    time.sleep(0.02)
    os.utime(path)
    time.sleep(0.02)


class CMakeBuild:
    """A configured project. The build folder is `source/build` unless given."""

    def __init__(self, source, *settings, generator="Ninja", folder=None):
        require("make" if "Makefiles" in generator else "ninja")
        require("c++")
        self.source = Path(source)
        self.folder = Path(folder or self.source / "build")
        self.configure("-G", generator, *settings)

    @classmethod
    def of_sample(cls, source, *settings, **options):
        return cls(shutil.copytree(CMAKE_SAMPLE, source), *settings, **options)

    def configure(self, *settings):
        run("cmake", "-S", self.source, "-B", self.folder, *settings)

    def build(self, *arguments, check=True):
        """Build, and return the outputs of the compilations that ran, relative to the build folder."""
        done = run("cmake", "--build", self.folder, "-j", "2", *arguments, check=check)
        return sorted(re.findall(r"Building \w+ object (.+)", done.stdout))

    def rebuilt_by(self, path):
        """Touch a file of the project, and build."""
        touch(self.source / path)
        return self.build()
