"""A test that the build system knows, and what a change has to reach to affect it."""

from collections.abc import Iterable, Mapping
from typing import Literal, get_args

import msgspec

# What affects a test beyond its `needs`. "outputs": whatever the build makes again, because the test is a
# script that names no built file. "files": any changed file, because what it compiles or runs is not known.
# "sealed": not even a plugin that nothing names, because the runner hides all else from the test.
Exposure = Literal["sealed", "needs", "outputs", "files"]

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
    # The tests that the runner adds to prepare for this one, or to clean up after it.
    fixtures: tuple[str, ...] = ()
    # The tests that have to run first, but that the runner does not add.
    after: tuple[str, ...] = ()


def joined_tests(builds: Iterable[Mapping[str, RegisteredTest]]) -> dict[str, RegisteredTest]:
    """The tests of several builds. A name that two of them use stands for both tests."""
    joined: dict[str, RegisteredTest] = {}
    for tests in builds:
        for name, test in tests.items():
            other = joined.get(name, test)
            joined[name] = RegisteredTest(
                _union(test.needs, other.needs),
                _union(test.targets, other.targets),
                max(test.exposure, other.exposure, key=get_args(Exposure).index),
                max(test.naming, other.naming, key=get_args(Naming).index),
                _union(test.fixtures, other.fixtures),
                _union(test.after, other.after),
            )
    return joined


def _union(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted({*first, *second}))
