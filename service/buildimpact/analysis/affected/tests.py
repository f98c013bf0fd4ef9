"""The tests that a change reaches."""

import re
from collections.abc import Collection, Iterable, Mapping

from buildimpact.analysis.affected.changed_files import ChangedFiles
from buildimpact.analysis.rebuild.downstream import Downstream
from buildimpact.model.closure import includers_of, reached_from
from buildimpact.model.paths import parent
from buildimpact.model.records import Step
from buildimpact.model.registered_test import RegisteredTest
from buildimpact.model.snapshot import Snapshot
from buildimpact.schemas.report import Notice, examples

_SHARED_LIBRARY = re.compile(r"(?i)\.(?:so(?:\.\d+)*|dylib|bundle|dll|pyd)$")
_EXPOSED = {
    "outputs": (
        "tests_opaque",
        "Tests that may run any of the build's programs count as affected ({:,}): {}. To narrow the list, "
        "name the programs on their command lines, as $<TARGET_FILE:name>, in place of a folder.",
    ),
    "files": (
        "tests_unbuilt",
        "Tests whose sources are not known count as affected ({:,}): {}. They run a compiler or a build "
        "themselves, or their programs lie outside the default build and have not been built yet.",
    ),
}


def affected_tests(
    snapshot: Snapshot, changed: ChangedFiles, redone: Downstream
) -> tuple[set[str], list[Notice]]:
    """The tests to run, and why any of them are listed without proof."""
    tests = snapshot.tests
    unsealed = any(test.exposure != "sealed" for test in tests.values())
    if loose := _unclaimed_outputs(snapshot, redone.steps) if unsealed else []:
        message = (
            f"Every test counts as affected, since any may load these files, which nothing links or names: "
            f"{examples(loose)}. Name them on a test's command line, or in add_dependencies() of its program."
        )
        return set(tests), [Notice("outputs_unclaimed", message)]
    # A test that is given a folder may read any file in it. The root is given to find data, not sources.
    touched = redone.files | reached_from(changed.unread, lambda path: [parent(path) or "."])
    touched |= reached_from(changed.read, lambda path: [parent(path) or path])
    found = changed.tests | {name for name, test in tests.items() if not touched.isdisjoint(test.needs)}
    reasons = []
    triggers = {"outputs": bool(redone.steps or redone.units), "files": bool(changed.read or changed.unread)}
    for exposure, (code, message) in _EXPOSED.items():
        exposed = sorted(
            name for name, test in tests.items() if test.exposure == exposure and name not in found
        )
        if exposed and triggers[exposure]:
            found.update(exposed)
            reasons.append(Notice(code, message.format(len(exposed), examples(exposed))))
    # What one test prepares, another uses. The runner adds fixtures itself, but not the tests in `after`.
    users = includers_of({name: test.fixtures + test.after for name, test in tests.items()})
    found = reached_from(found, lambda name: users.get(name, ()))
    return reached_from(found, lambda name: tests.keys() & tests[name].after), reasons


def with_fixtures(tests: Mapping[str, RegisteredTest], names: Iterable[str]) -> list[RegisteredTest]:
    """All that the runner runs when it is asked for these."""
    run = reached_from(names, lambda name: tests.keys() & tests[name].fixtures)
    return [tests[name] for name in run]


def _unclaimed_outputs(snapshot: Snapshot, redone: Collection[str]) -> list[str]:
    """The plugins and data files that are made again, and that no link, unit or test is known to use."""
    steps = snapshot.steps
    makers = {path: step for step in steps.values() for path in step.outputs}
    linked = (path for step in steps.values() if step.kind == "link" for path in step.inputs)
    needed = (path for test in snapshot.tests.values() for path in test.needs)
    starts = makers.keys() & {*linked, *needed, *snapshot.units_by_file}
    used = reached_from(starts, lambda path: makers.keys() & (makers[path].inputs + makers[path].outputs))

    def may_be_loaded(step: Step) -> bool:
        is_library = any(map(_SHARED_LIBRARY.search, step.outputs))
        # `libz.so` is only another name for `libz.so.1.3`, and that is judged itself.
        is_second_name = is_library and step.kind == "copy" and all(path in makers for path in step.inputs)
        return is_library if step.kind == "link" else step.kind in ("generate", "copy") and not is_second_name

    made = (steps[key] for key in redone)
    return sorted(step.outputs[0] for step in made if used.isdisjoint(step.outputs) and may_be_loaded(step))
