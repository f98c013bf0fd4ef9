"""The units that may read more than their records say."""

from collections.abc import Mapping

from buildimpact.inputs.builds.assembly.built_unit import BuiltUnit
from buildimpact.inputs.builds.assembly.units import is_unrecorded
from buildimpact.inputs.builds.build_graph import Build
from buildimpact.inputs.builds.warnings import Warnings
from buildimpact.model.snapshot import ALL_UNITS

# Each unit that these warnings concern is in doubt, though perhaps under another's code.
_ALWAYS_LOCATED = ("units_without_records", "includes_missing", "scan_failed")


def doubts_of(build: Build, units: Mapping[str, BuiltUnit]) -> dict[str, str]:
    """By unit key, the code of the warning that says why."""
    unrecorded = "preprocess_failed" if build.options.preprocess else "units_without_records"
    codes = {
        key: unit.record.doubt if unit.record else is_unrecorded(unit) and unrecorded
        for key, unit in units.items()
    }
    keys = list(units)
    outdated = {keys[position]: "build_outdated" for position in build.outdated}
    return outdated | {key: code for key, code in codes.items() if code}


def with_general_doubt(doubts: Mapping[str, str], warnings: Warnings) -> Mapping[str, str]:
    """A gap in the records that belongs to no particular unit casts doubt on all."""
    general = warnings.partial_codes.difference(doubts.values(), _ALWAYS_LOCATED)
    return {**doubts, ALL_UNITS: min(general)} if general else doubts
