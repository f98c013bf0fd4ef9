"""A test that the build system knows, and what a change has to reach to affect it."""

from typing import Literal

import msgspec

# What affects a test beyond its `needs`. "outputs": whatever the build makes again, because the test is a
# script that names no built file. "files": any changed file, because its program's units are not known.
Exposure = Literal["needs", "outputs", "files"]

# "discovered": the test's program told its name when it was last built, and may tell others next time.
# "pending": this entry stands for tests whose names are not known yet, as CMake's `app_NOT_BUILT` does.
Naming = Literal["declared", "discovered", "pending"]


class RegisteredTest(msgspec.Struct, frozen=True):
    # The files that it runs or reads, built or not, by their paths in the snapshot.
    needs: tuple[str, ...]
    # The targets to build before it can run.
    targets: tuple[str, ...] = ()
    exposure: Exposure = "needs"
    naming: Naming = "declared"
