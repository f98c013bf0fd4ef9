"""Apply a repository's [paths] to a snapshot that a reader made without them."""

from dataclasses import replace
from itertools import filterfalse

from buildimpact.model.paths import glob_matcher, is_system
from buildimpact.model.renumbering import Renumbering
from buildimpact.model.rewriting import with_units
from buildimpact.model.snapshot import Snapshot
from buildimpact.repo_config import PathRules


def apply_rules(snapshot: Snapshot, rules: PathRules) -> Snapshot:
    if rules.exclude:
        snapshot = _without_excluded(snapshot, rules)
    if rules.third_party and snapshot.third_party != rules.third_party:
        snapshot = replace(snapshot, third_party=rules.third_party)
    return snapshot


def _without_excluded(snapshot: Snapshot, rules: PathRules) -> Snapshot:
    """An excluded source is no unit. An excluded header is not ranked, but what it includes is."""
    is_excluded = glob_matcher(rules.exclude)
    # A glob such as `test` or `internal` is not meant for the folders of system files that are not ranked.
    ranked = (
        snapshot.units_by_file if snapshot.system_ranked else filterfalse(is_system, snapshot.units_by_file)
    )
    excluded = set(filter(is_excluded, {*ranked, *(unit.source for unit in snapshot.units)}))
    if not excluded:
        return snapshot
    kept = [position for position, unit in enumerate(snapshot.units) if unit.source not in excluded]
    recorded = {path: units for path, units in snapshot.units_by_file.items() if path not in excluded}
    snapshot = replace(snapshot, recorded=recorded)
    if len(kept) == len(snapshot.units):
        return snapshot
    return with_units(snapshot, tuple(snapshot.units[each] for each in kept), Renumbering.keeping(kept))
