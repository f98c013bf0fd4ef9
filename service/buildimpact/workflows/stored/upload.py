"""Record an upload."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

import msgspec

from buildimpact.errors import UnavailableError
from buildimpact.inputs.dispatch import packed_config, read_source
from buildimpact.inputs.options import ReadOptions
from buildimpact.model.commit import Commit
from buildimpact.model.snapshot import Snapshot
from buildimpact.repo_config import parse_config
from buildimpact.settings import Limits
from buildimpact.sources.combined import open_uploads
from buildimpact.sources.source import bytes_member
from buildimpact.workflows.stored.catalog import Catalog
from buildimpact.workflows.stored.loaded_commit import LoadedCommit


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


def record(catalog: Catalog, upload: Upload, limits: Limits) -> tuple[LoadedCommit, bool]:
    """Read, then store in one transaction. Also says whether the commit is new."""
    commit, snapshot = _read(upload, limits)
    store, created = catalog.store, False

    def put() -> LoadedCommit:
        nonlocal created
        stored, new = store.put(upload.project, upload.variant, commit, snapshot, replace=upload.replace)
        created |= new
        seen = store.revision(upload.project, upload.variant)
        view = LoadedCommit(store, stored)
        # From here on the view holds both snapshots, whatever happens to them in the store.
        assessment = view.assessment
        if stored.figures is None and seen is not None:
            # The upload is stored, and its figures can be computed again.
            with suppress(UnavailableError):
                store.save_figures(stored, assessment.figures(), seen=seen)
        return view

    return catalog.despite_deletions(upload.project, upload.variant, put), created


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
        return commit, read_source(source, options).snapshot
