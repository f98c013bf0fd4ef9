import json

import pytest

from buildimpact.inputs import builds
from buildimpact.inputs.options import ReadOptions
from buildimpact.sources.source import bytes_member
from tests.support.ninja_deps import write_ninja_deps


def _source(files):
    def encoded(content):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        return text if isinstance(text, bytes) else text.encode()

    return {name: bytes_member(name, encoded(content)) for name, content in files.items()}


class Read:
    """A reading, in the terms that tests compare."""

    def __init__(self, files, **options):
        reading = builds.read(_source(files), ReadOptions(**options))
        self.root, self.snapshot = reading.root, reading.snapshot
        self.keys = [unit.key for unit in self.snapshot.units]
        self.sources = [unit.source for unit in self.snapshot.units]
        self.counts = {path: len(self.snapshot.units_by_file[path]) for path in self.snapshot.headers}
        self.codes = [notice.code for notice in self.snapshot.warnings]


@pytest.fixture(scope="session")
def read():
    return Read


@pytest.fixture(scope="session")
def source_of():
    return _source


@pytest.fixture(scope="session")
def ninja_deps():
    return write_ninja_deps
