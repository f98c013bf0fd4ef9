"""An archive of sources counts as the folder that it was made from."""

import shutil
from pathlib import Path

import pytest

from buildimpact.inputs.pipeline import InputRequest, open_input
from buildimpact.model.history.commit import Commit
from buildimpact.settings import Limits
from buildimpact.workflows.stored.catalog import Catalog
from buildimpact.workflows.stored.upload import Upload, record
from tests.support.tools import write_files

FILES = {"a.c": "", "examples/b.c": "", ".buildimpact.toml": '[paths]\nexclude = ["examples"]\n'}


@pytest.fixture(params=[("tree", "."), (".", "tree")], ids=["bare", "wrapped"])
def archive(request, tmp_path):
    write_files(tmp_path / "tree", FILES)
    return Path(shutil.make_archive("sources", "gztar", *request.param))


def test_a_command_applies_an_archives_own_settings(archive):
    assert [unit.source for unit in open_input(InputRequest(inputs=[archive])).snapshot.units] == ["a.c"]


@pytest.mark.parametrize(("config", "units"), [(None, 1), ("", 2)])
def test_an_upload_applies_them_unless_it_has_a_config_field(archive, store, config, units):
    with archive.open("rb") as stream:
        commit = Commit(id="1" * 40, config=config)
        upload = Upload(project="p", variant="default", commit=commit, files=[(archive.name, stream)])
        assessed, _ = record(Catalog(store), upload, Limits())

    assert len(assessed.head.units) == units
