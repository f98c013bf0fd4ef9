"""What is wrong with, or missing from, the records of a build."""

from dataclasses import dataclass

from buildimpact.schemas.report import Notice, examples


@dataclass(frozen=True)
class _Kind:
    what: str
    advice: str
    # The counts may be too low.
    partial: bool = False


_KINDS = {
    "units_without_records": _Kind(
        "Units with no dependency record", "The build failed or was partial: build everything first.", True
    ),
    "build_unfinished": _Kind(
        "Signs of a failed or partial build", "Run the build until it succeeds, then try again.", True
    ),
    "build_outdated": _Kind(
        "Files changed since the last build", "Counts are as of that build; build again to update them."
    ),
    "plan_outdated": _Kind(
        "Build scripts changed since the build last ran, so units may be missing", "Build again."
    ),
    "link_retargeted": _Kind(
        "Files behind a symbolic link that was made after their readers were built",
        "Build tools overlook that, so clean and then build again.",
    ),
    "records_unterminated": _Kind(
        "Records that end without a line end, unlike the others, and so may be cut off",
        "Supply them as the compiler wrote them.",
    ),
    "scan_failed": _Kind(
        "Units that clang-scan-deps could not scan", "Fix the errors that it printed, and scan again.", True
    ),
    "preprocess_failed": _Kind(
        "Units that the compiler could not preprocess",
        "Fix these errors, or configure the build again.",
        True,
    ),
    "not_yet_generated": _Kind(
        "Files that units read and the build has yet to generate",
        "What they include is unknown until then: build those files first, as in `ninja FILE`.",
        True,
    ),
    "includes_missing": _Kind(
        "Files that units read and the compiler cannot find",
        "Install or generate them, or configure the build again.",
        True,
    ),
    "records_damaged": _Kind(
        "Records that are cut off or unreadable", "Let the build finish, or build again.", True
    ),
    "records_ignored": _Kind(
        "Records left out, as their units seem to be gone from the build",
        "If they are still built, update compile_commands.json; if not, clean the build folder.",
    ),
    "records_unlisted": _Kind(
        "Units that count because their objects exist, though the build's list of compilations lacks them",
        "If they are no longer built, delete their objects and dependency files.",
    ),
    "custom_headers_unknown": _Kind(
        "Compilations by custom commands that write no dependency file",
        "Only the files that their rules name rebuild them; add -MD, and declare the file as the DEPFILE.",
    ),
    "sub_builds_unread": _Kind(
        "External projects that compile this project's sources, and whose records are not in the input",
        "Have them compile with -MD, in a folder inside the build folder.",
        True,
    ),
    "removed_targets_unknown": _Kind(
        "Logs of several builds, which may still hold removed targets", "Supply build.ninja too."
    ),
    "records_lag": _Kind(
        "Targets known only from CMake's merged lists, which lag one build behind",
        "Supply the *.o.d files, or run make once more.",
    ),
    "manifest_partial": _Kind(
        "Files of the Ninja manifest that are missing or cut off",
        "Supply them whole, so that removed targets and unbuilt units can be recognised.",
    ),
    "names_split": _Kind(
        "Paths that Ninja cut in two at &, ' or ;",
        "Rename those files, or run buildimpact on the machine that has the sources.",
        True,
    ),
    "sources_unknown": _Kind(
        "Units whose records do not name their source", "Supply build.ninja or compile_commands.json too."
    ),
    "sources_outside_root": _Kind(
        "Sources outside the root, whose headers are not ranked", "Pass --root if they are the project's."
    ),
    "root_unknown": _Kind(
        "Files left out, as nothing says where the build ran", "Pass --root and --build-dir."
    ),
    "build_dir_unknown": _Kind(
        "Headers left out, as their paths start from an unknown folder", "Pass --build-dir.", True
    ),
    "links_unresolved": _Kind(
        "Links to headers whose sources are unknown", "Run buildimpact on the machine that built.", True
    ),
    "pch_users_guessed": _Kind(
        "Precompiled headers charged to every unit of their target",
        "Supply build.ninja or compile_commands.json for exact counts.",
    ),
    "pch_users_unknown": _Kind(
        "Precompiled headers that cannot be joined to their users, whose records hide their contents",
        "Supply the whole build folder with compile_commands.json, or compile with -fpch-deps.",
        True,
    ),
    "generated_not_followed": _Kind(
        "Generated files whose own inputs are unknown",
        "A change to their generator rebuilds more than is shown; supply build.ninja or CMake's makefiles.",
    ),
    "assembler_not_followed": _Kind(
        "Plain assembler sources, which have no depfile",
        "Bazel runs them again for any header that their target can see, so more rebuilds than is shown.",
    ),
    "modules_not_followed": _Kind(
        "C++ modules that cannot be joined to their importers",
        "A change to them rebuilds more than is shown; supply Ninja's *.dd files, or the sources too.",
    ),
    "several_builds": _Kind(
        "Build folders counted together", "If they are variants of one build, give one at a time."
    ),
    "several_configurations": _Kind(
        "Other built configurations, which are not counted", "Use a build folder for each to count them."
    ),
    "tests_unreadable": _Kind("Lists of tests that are damaged", "Configure the build again."),
    "log_unreadable": _Kind(
        "Ninja logs that are damaged, or not of versions 5 to 7", "Timings from them are missing."
    ),
    "timings_unmatched": _Kind(
        "Ninja logs that time none of the units",
        "Supply build.ninja or compile_commands.json beside the log, and check --root.",
    ),
}


class Warnings:
    def __init__(self) -> None:
        self._examples: dict[str, set[str]] = {}
        self._partial: set[str] = set()
        self._advice: dict[str, str] = {}

    def add(self, code: str, *names: str, partial: bool = False) -> None:
        """`partial`: counts may be too low this time, though they need not be under this code."""
        if names:
            self._examples.setdefault(code, set()).update(names)
            if partial or _KINDS[code].partial:
                self._partial.add(code)

    def advise(self, **advice: str) -> None:
        """Replace the usual advice for some codes with what applies to this build tool."""
        self._advice |= advice

    @property
    def complete(self) -> bool:
        return not self.partial_codes

    @property
    def partial_codes(self) -> set[str]:
        """Those of the warnings under which counts may be too low."""
        return set(self._partial)

    def notices(self) -> tuple[Notice, ...]:
        """One for each code, the gravest first."""
        return tuple(
            Notice(code, f"{kind.what} ({len(names):,}): {examples(sorted(names))}. {advice}")
            for code, kind in sorted(_KINDS.items(), key=lambda item: not item[1].partial)
            if (names := self._examples.get(code)) and (advice := self._advice.get(code, kind.advice))
        )
