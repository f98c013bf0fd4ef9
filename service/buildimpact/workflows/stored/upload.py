"""Record an upload."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

import msgspec

from buildimpact.errors import UnavailableError
from buildimpact.inputs.dispatch import packed_config, read_source
from buildimpact.inputs.options import ReadOptions
from buildimpact.model.codec.whole_snapshot import content_id
from buildimpact.model.history.commit import Commit
from buildimpact.model.snapshot import Snapshot
from buildimpact.model.staleness import checked_against_commit, for_history
from buildimpact.repo_config import parse_config
from buildimpact.settings import Limits
from buildimpact.sources.combined import open_uploads
from buildimpact.sources.source import bytes_member
from buildimpact.workflows.assessment import Assessment
from buildimpact.workflows.stored.catalog import Catalog
from buildimpact.workflows.stored.lineage import accepted_override
from buildimpact.workflows.stored.loaded_commit import LoadedCommit

# In place of a commit's id: the snapshot is named after its content.
UNNAMED = ""


@dataclass(frozen=True, kw_only=True)
class Upload:
    project: str
    variant: str
    commit: Commit
    # File names, with seekable streams.
    files: Sequence[tuple[str, IO[bytes]]]
    units: bytes | None = None
    root: str | None = None
    build_dir: str | None = None
    include_dirs: Sequence[str] = ()
    replace: bool = False
    # As CI names it.
    default_branch: str | None = None


def record(catalog: Catalog, upload: Upload, limits: Limits) -> tuple[Assessment, bool]:
    """Read, then store in one transaction. Also says whether the commit is new.

    The assessment is of the change as this upload describes it. The stored one may be a pull request's.
    """
    commit, snapshot = _read(upload, limits)
    store, project, variant, created = catalog.store, upload.project, upload.variant, False
    if commit.id == UNNAMED:
        commit = msgspec.structs.replace(commit, id=content_id(snapshot))
        if store.first_recorded(project, variant, [commit.id]):
            # It keeps its place in history. A new parent could be itself, or one of its own successors.
            commit = store.find(project, variant, commit.id).commit
    if commit.override is None:
        commit = msgspec.structs.replace(commit, override=accepted_override(store, project, variant, commit))

    def put() -> Assessment:
        nonlocal created
        stored, new = store.put(
            project,
            variant,
            commit,
            snapshot,
            replace=upload.replace,
            ci_default_branch=upload.default_branch,
        )
        created |= new
        seen = store.revision(project, variant)
        # Its predecessor may have arrived since it was written.
        current = store.find(project, variant, commit.id)
        loaded = LoadedCommit(store, current if current.revision == stored.revision else stored)
        # From here on the assessment holds both snapshots, whatever happens to them in the store.
        assessment = loaded.assessment if stored.commit == commit else loaded.assess_as(commit)
        if stored.figures is None and seen is not None:
            # The upload is stored, and its figures can be computed again.
            with suppress(UnavailableError):
                store.save_figures(stored, loaded.figures(), seen=seen)
        return assessment

    return catalog.despite_deletions(project, variant, put), created


def _read(upload: Upload, limits: Limits) -> tuple[Commit, Snapshot]:
    """A .buildimpact.toml among the files stands in for the `config` field."""
    commit, config_name = upload.commit, "config"
    with open_uploads(upload.files, limits) as source:
        if commit.config is None and (packed := packed_config(source)):
            commit, config_name = msgspec.structs.replace(commit, config=packed.text()), packed.label
        rules = parse_config(commit.config, config_name).paths
        options = ReadOptions(
            root=upload.root,
            build_dir=upload.build_dir,
            units=None if upload.units is None else bytes_member("units", upload.units),
            rules=msgspec.structs.replace(rules, include_dirs=(*upload.include_dirs, *rules.include_dirs)),
            limits=limits,
        )
        read = read_source(source, options)
    return commit, for_history(checked_against_commit(read.snapshot, commit, read.times.latest))
