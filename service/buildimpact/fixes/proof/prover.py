"""Compile checks with and without edits, and say what differs."""

import os
import re
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from buildimpact.fixes.project.commands import relocated
from buildimpact.fixes.project.files import Files
from buildimpact.fixes.proof.checks import Check
from buildimpact.fixes.proof.shadow import Shadow
from buildimpact.fixes.text.editing import FileEdits
from buildimpact.toolchain.assembly import COMPARABLE_FLAGS, Program, read_program
from buildimpact.toolchain.include_trace import depfile_flags, listed_files
from buildimpact.toolchain.running import Runner

Edits = Mapping[str, FileEdits]

# These show a lost macro, prototype or definition, even if the project does not ask for them.
_WARNINGS = ("-fdiagnostics-color=never", "-Wundef", "-Wmissing-declarations")
_C_WARNINGS = ("-Wimplicit-function-declaration", "-Wmissing-prototypes")
_DIAGNOSTIC = re.compile(r"(?m)^(.+?):(\d+):(?:\d+:)? (?:fatal )?(warning|error): (.*)")
_PLACE = re.compile(r"(?m)^(?:In file included from | +from )?([^\s:][^:\n]*):\d+[:,]")
_QUOTED = re.compile(r"""['‘"]([^'’"]+)['’"]""")
_NAME = re.compile(r"[A-Za-z_]\w*")
_WARNING_OPTION = re.compile(r"\[(-W[^\]]+)\]$")
# Enough to return to the last proved state after a failed batch.
_REMEMBERED = 4
_PREPROCESSINGS_PER_COMPILATION = 8
_COMPILATIONS_PER_CHECK = 3


class Diagnostic(NamedTuple):
    path: str
    line: int
    message: str


@dataclass(frozen=True)
class Outcome:
    # The edits of the files that were read.
    edits: Edits
    reads: frozenset[str]
    program: Program | None
    warnings: Sequence[Diagnostic]
    error: Diagnostic | None = None
    # The project's files that the compiler's first error mentions.
    mentioned: Sequence[str] = ()
    # An edited file that the compiler read in the checkout, and so without its edits.
    bypassed: str | None = None

    def holds_for(self, edits: Edits) -> bool:
        if self.error:
            return edits == self.edits
        return self.edits == {path: edits[path] for path in self.reads & edits.keys()}


@dataclass(frozen=True)
class Failure:
    check: Check
    # A sentence without its full stop.
    reason: str
    # The names that the compiler may have missed, and the files that may lack them, the likeliest first.
    names: Sequence[str] = ()
    places: Sequence[str] = ()


class Prover:
    def __init__(self, runner: Runner, shadow: Shadow, files: Files, scratch: str) -> None:
        self._runner, self._shadow, self._files, self._scratch = runner, shadow, files, scratch
        self._originals: dict[Check, Outcome] = {}
        self._recent: dict[Check, deque[Outcome]] = defaultdict(lambda: deque(maxlen=_REMEMBERED))
        self._real = cache(os.path.realpath)
        self._relocated = cache(lambda check: relocated(check.command, shadow.twin))
        # When each check last passed. Those that have waited longest come first.
        self._turns: dict[Check, int] = defaultdict(int)
        self._turn = 0
        self._seconds = 0.0
        self._compilations = 0
        self._locate = cache(lambda real: shadow.original(real) or real)

    def seconds_per_check(self, preprocessing_seconds: float) -> float:
        """The wall time to allow, with its original and some retries. It is a guess until some have run."""
        guess = _PREPROCESSINGS_PER_COMPILATION * preprocessing_seconds / self._runner.jobs
        measured = self._seconds / self._compilations if self._compilations else guess
        return max(_COMPILATIONS_PER_CHECK * measured, 1e-3)

    def _compile_all(self, checks: Sequence[Check], edits: Edits) -> dict[Check, Outcome]:
        if not checks:
            return {}
        started = time.monotonic()
        self._shadow.show(edits)
        outcomes = dict(self._runner.map(lambda each: self._compile(each, edits), checks))
        self._seconds += time.monotonic() - started
        self._compilations += len(checks)
        return outcomes

    def reads(self, check: Check, edits: Edits) -> frozenset[str]:
        """The files that a check read when it passed with these edits."""
        outcome = self._outcome(check, edits)
        assert outcome
        return outcome.reads

    def _outcome(self, check: Check, edits: Edits) -> Outcome | None:
        """What the check gave with these edits, if it has been compiled with them."""
        known = [*self._recent[check], *filter(None, [self._originals.get(check)])]
        return next((each for each in known if each.holds_for(edits)), None)

    def first_failure(
        self, checks: Sequence[Check], edits: Edits, advance: Callable[[int, int], None] = lambda *_: None
    ) -> Failure | None:
        """`advance` is told how many checks are done, and how many there are."""
        checks = sorted(checks, key=lambda each: (self._turns[each], each.compares == "code"))
        checks = [each for each in checks if not self._is_dropped(each)]
        self._turn += 1
        # Groups keep every processor busy, and let a failure stop the rest.
        size = 1 if self._runner.jobs == 1 else 4 * self._runner.jobs
        for start in range(0, len(checks), size):
            advance(start, len(checks))
            failures = list(self._failures(checks[start : start + size], edits))
            if failures:
                return failures[0]
        return None

    def _is_dropped(self, check: Check) -> bool:
        return not check.unit and check in self._originals and self._originals[check].error is not None

    def _failures(self, checks: Sequence[Check], edits: Edits) -> Iterator[Failure]:
        known = {check: self._outcome(check, edits) for check in checks}
        outcomes = {check: outcome for check, outcome in known.items() if outcome}
        unknown = [check for check in checks if check not in outcomes]
        outcomes |= self._compile_all(unknown, edits)
        # A clean check of syntax needs nothing to be compared with.
        doubtful = [c for c in checks if outcomes[c].program or outcomes[c].error or outcomes[c].warnings]
        self._originals |= self._compile_all([c for c in doubtful if c not in self._originals], {})
        for check in checks:
            outcome = outcomes[check]
            if failure := self._compare(check, outcome):
                yield failure
            else:
                self._turns[check] = self._turn
                if outcome.program:
                    # Equal programs are kept once.
                    outcome = replace(outcome, program=self._originals[check].program)
            if check in unknown:
                self._recent[check].appendleft(outcome)

    def _compile(self, check: Check, edits: Edits) -> Outcome:
        command = self._relocated(check)
        assembly, depfile = (Path(self._scratch, f"{id(check)}{ending}") for ending in (".s", ".d"))
        mode = (*COMPARABLE_FLAGS, "-o", str(assembly)) if check.compares == "code" else ("-fsyntax-only",)
        warnings = (*_WARNINGS, *(_C_WARNINGS if command.source.endswith(".c") else ()))
        finished = self._runner.compile(command, *warnings, *mode, *depfile_flags(str(depfile)))

        def locate(spelt: str) -> str:
            return self._locate(self._real(os.path.join(command.directory, spelt)))

        found = defaultdict(list)
        for path, line, kind, message in _DIAGNOSTIC.findall(finished.stderr):
            found[kind].append(Diagnostic(locate(path), int(line), self._shadow.plain(message)))
        if not finished.ok:
            first = [*found["error"], Diagnostic(check.path, 0, self._shadow.plain(finished.first_error))][0]
            context = _PLACE.findall(" error: ".join(finished.stderr.split(" error: ")[:2]))
            return Outcome(edits, frozenset(), None, (), first, [*dict.fromkeys(map(locate, context))])
        listed = listed_files(depfile.read_bytes())
        reads = frozenset(map(locate, listed))
        real = (self._real(os.path.join(command.directory, each)) for each in listed)
        program = read_program(assembly.read_bytes()) if check.compares == "code" else None
        assembly.unlink(missing_ok=True)
        own = {path: edits[path] for path in reads & edits.keys()}
        return Outcome(
            own, reads, program, found["warning"], bypassed=next((p for p in real if p in edits), None)
        )

    def _compare(self, check: Check, after: Outcome) -> Failure | None:
        def failure(what: str, about: Diagnostic | None = None) -> Failure:
            if about is None:
                return Failure(check, f"{check.label} {what}")
            quoted = " ".join(_QUOTED.findall(about.message.partition("; did you")[0]))
            places = [about.path, *reversed(after.mentioned), check.path]
            return Failure(check, f"{check.label} {what}: {self._said(about)}", _NAME.findall(quoted), places)

        before = self._originals.get(check)
        if after.bypassed:
            return failure(f"reaches {self._files.name(after.bypassed)} by a path that avoids its copy")
        if before is None or self._is_dropped(check):
            return None
        if before.error:
            return failure(f"does not compile even without edits: {self._said(before.error)}")
        if after.error:
            return failure("no longer compiles", after.error)
        added = Counter(map(_warning_key, after.warnings)) - Counter(map(_warning_key, before.warnings))
        if warning := next((each for each in after.warnings if _warning_key(each) in added), None):
            return failure("gets a new warning", warning)
        if before.program and after.program:
            if symbol := before.program.difference(after.program):
                return failure(f"compiles to other code or data, in {self._readable(symbol)}")
            if after.program.starts_other_code and _has_streams(before) and not _has_streams(after):
                why = "runs code before `main`, which may rely on <iostream> to set up the streams"
                return Failure(check, f"{check.label} {why}", ["cout"], [check.path])
        return None

    def _said(self, diagnostic: Diagnostic) -> str:
        return f"{self._files.name(diagnostic.path)}:{diagnostic.line}: {diagnostic.message}"

    def _readable(self, symbol: str) -> str:
        if " " in symbol:
            return symbol
        demangled = self._runner.run(["c++filt", "-p", "--", symbol], self._scratch)
        return f"`{os.fsdecode(demangled.stdout).strip() if demangled.ok else symbol}`"


def _warning_key(warning: Diagnostic) -> tuple[str, int, str]:
    """The text may hold a guess at a misspelt name, which depends on all that is declared."""
    option = _WARNING_OPTION.search(warning.message)
    return warning.path, warning.line, option[1] if option else warning.message


def _has_streams(outcome: Outcome) -> bool:
    return any(path.endswith("/iostream") for path in outcome.reads)
