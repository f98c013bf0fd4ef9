"""The warnings of the Doxygen reader."""

from collections.abc import Mapping, Sequence

from buildimpact.schemas.report import Notice, examples

_KEEP_NAMES = "Supply the maps under the file names that Doxygen gave them, or its XML (GENERATE_XML=YES)."

# For each code: what is wrong, the next step, and whether the snapshot is then known to be partial.
_WARNINGS = {
    "doxygen_damaged": (
        "Doxygen files that cannot be read",
        "Counts may be too low. Copy them again, or rerun Doxygen into an empty folder.",
        True,
    ),
    "doxygen_missing": (
        "Parts of Doxygen's output that are missing",
        "Counts may be too low. Supply the whole output folder of a run with EXTRACT_ALL=YES.",
        True,
    ),
    "maps_root_unknown": ("Maps left out because the file that they belong to is unknown", _KEEP_NAMES, True),
    "maps_direction_unknown": (
        "Maps left out because they could show either includes or includers",
        _KEEP_NAMES,
        True,
    ),
    "maps_conflict": (
        "Maps that differ though they are of one file name and direction",
        f"They were merged, but may be of two files or two runs. Set FULL_PATH_NAMES=YES. {_KEEP_NAMES}",
        True,
    ),
    "maps_unnamed_files": (
        "Files that the maps know only by a number or a hash",
        "No changed path can match them. Set SHORT_NAMES=NO, or supply the HTML pages or the XML as well.",
        True,
    ),
    "maps_truncated": (
        "Graphs that look truncated",
        "Joining the graphs repairs most of that, but counts may be too low. Set DOT_GRAPH_MAX_NODES=10000 "
        "and MAX_DOT_GRAPH_DEPTH=0 and write into an empty folder, or supply the XML (GENERATE_XML=YES).",
        False,
    ),
    "doxygen_undocumented": (
        "Signs of undocumented files",
        "Doxygen draws no graphs for those and may leave sources out, so counts may be too low. "
        "Set EXTRACT_ALL=YES.",
        False,
    ),
    "doxygen_unresolved": (
        "Includes that look like the project's own but that Doxygen tied to no file",
        "They are not counted. Set INCLUDE_PATH to the compiler's -I folders, and FILE_PATTERNS=*.",
        False,
    ),
    "doxygen_namesakes": (
        "Project files that Doxygen may have taken for the system's header of the same name",
        "Their counts may be too high. Supply Doxygen's XML, and a compile_commands.json with --units.",
        False,
    ),
    "doxygen_outside_root": (
        "Sources that are not counted as units because they lie outside the source root",
        "If they are the project's, set STRIP_FROM_PATH to the repository's top folder, or pass --root.",
        False,
    ),
    "doxygen_several_runs": (
        "Doxygen runs that were joined by path",
        "If they are versions of one project, supply only one.",
        False,
    ),
    "doxygen_forms_differ": (
        "Files that the HTML pages list and the XML lacks",
        "The XML was read, but may be left from an earlier run. Rerun Doxygen into an empty folder, "
        "or supply only the newer form.",
        False,
    ),
    "doxygen_no_includes": (
        "Kinds of Doxygen output that show no include at all",
        "Set ENABLE_PREPROCESSING=YES and SHOW_INCLUDE_FILES=YES.",
        False,
    ),
}

NO_UNITS = Notice(
    "no_units",
    "No unit was found, so every count is 0. Add the source folders to INPUT, set EXTRACT_ALL=YES, "
    "and supply the whole output folder.",
)


def notices_for(troubles: Mapping[str, Sequence[str]]) -> list[Notice]:
    return [
        Notice(code, f"{what}: {examples(troubles[code])}. {next_step}")
        for code, (what, next_step, _) in _WARNINGS.items()
        if troubles.get(code)
    ]


def is_complete(troubles: Mapping[str, Sequence[str]]) -> bool:
    return not any(partial and troubles.get(code) for code, (_, _, partial) in _WARNINGS.items())
