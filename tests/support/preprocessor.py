"""What the real preprocessor reads, to judge a scan by."""

import os
import subprocess

from tests.support.tools import require


def gcc_reads(folder, source, *flags):
    """The project files that `gcc -MM` names for `source`, which is among them."""
    command = [require("g++"), "-x", "c++", "-std=gnu++17", "-w", "-MM", "-MT", "", *flags, source]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    names = done.stdout.replace("\\\n", " ").removeprefix(":").split()
    root = os.path.realpath(folder)
    return {os.path.relpath(os.path.realpath(os.path.join(root, name)), root) for name in names}


def reads_of(snapshot):
    """Each unit's files, in the order of the units."""
    return [
        {path for path, units in snapshot.units_by_file.items() if position in units}
        for position in range(len(snapshot.units))
    ]
