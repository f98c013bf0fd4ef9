import pytest

from buildimpact.errors import InputError
from buildimpact.inputs.dispatch import read_source
from buildimpact.inputs.options import ReadOptions
from buildimpact.sources.source import bytes_member


def test_an_archive_inside_an_archive_is_named_as_the_cause():
    source = {"maps.tar.gz": bytes_member("artifact.zip:maps.tar.gz", b"\x1f\x8b")}

    with pytest.raises(InputError, match=r"maps\.tar\.gz: an archive inside"):
        read_source(source, ReadOptions())
