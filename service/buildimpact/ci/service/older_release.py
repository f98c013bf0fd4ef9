"""Upload to a service of the first release, which refuses whatever it does not know."""

import re
import tomllib
from dataclasses import replace

import msgspec

from buildimpact.errors import InputError
from buildimpact.model.banned import is_header_name
from buildimpact.model.codec.whole_snapshot import encode_snapshot
from buildimpact.model.history.commit import Commit
from buildimpact.model.rewriting import with_every_branch
from buildimpact.model.scan_method import WITH_COMMANDS
from buildimpact.model.snapshot import Snapshot
from buildimpact.model.staleness import for_history
from buildimpact.repo_config import FILE_NAME
from buildimpact.schemas.report import Notice

NOTICE = Notice(
    "service_outdated",
    "The service runs an older release of buildimpact, so it was sent only what that understands. It keeps "
    "no build steps, tests or force-pushes, and checks less before it passes a change. Upgrade buildimpact "
    "on the service.",
)

# An unknown upload field, an unknown key or a header's name in `config`, and a later snapshot format.
_REFUSAL = re.compile(
    r"an upload has no field|config: Object contains unknown field|without <> or quotes"
    r"|has format version \d+"
)
_BUDGET_KEYS = frozenset(
    (
        *(
            "max_pairs_added",
            "max_seconds_added",
            "max_new_cycles",
            "max_rebuild_units",
            "max_rebuild_seconds",
        ),
        *("reach", "forbid", "informational"),
    )
)


def is_its_refusal(message: str) -> bool:
    return _REFUSAL.search(message) is not None


def in_its_terms(commit: Commit, snapshot: Snapshot) -> tuple[Commit, bytes]:
    plain = msgspec.structs.replace(
        commit,
        parent_ancestors=(),
        parent_changed=None,
        parent_renames={},
        pushes=(),
        source_prefix="",
        submodules={},
        config=_budget_only(commit.config),
    )
    # That release would pass a stale build, but it gives no verdict on an incomplete one.
    return plain, encode_snapshot(for_history(_as_it_scans(snapshot)), version=1)


def _as_it_scans(snapshot: Snapshot) -> Snapshot:
    """That release follows both branches of every #if. Beside its scans, a scan that does not is a saving."""
    if snapshot.basis != "scan" or not (snapshot.inactive or snapshot.skipped):
        return snapshot
    if snapshot.scan_method == WITH_COMMANDS:
        raise InputError(
            "the service runs an older release of buildimpact, whose scans do not evaluate #if",
            hint="Upgrade buildimpact on the service, or push the build folder in place of a scan.",
        )
    lines = {
        path: known + ((),) * len(snapshot.inactive.get(path, ())) for path, known in snapshot.lines.items()
    }
    return replace(with_every_branch(snapshot), lines=lines)


def _budget_only(config: str | None) -> str | None:
    """The other tables have already shaped the snapshot. A budget is never weakened to fit."""
    if (budget := tomllib.loads(config or "").get("budget")) is None:
        return None
    named = [f"the ban on {rule['to']}" for rule in budget.get("forbid", ()) if is_header_name(rule["to"])]
    if unknown := [*sorted(budget.keys() - _BUDGET_KEYS), *named]:
        raise InputError(
            f"the service runs an older release of buildimpact, which cannot judge {', '.join(unknown)}",
            hint=f"Upgrade buildimpact on the service, or take that out of [budget] in {FILE_NAME}.",
        )
    return msgspec.toml.encode({"budget": budget}).decode()
