import io
import zipfile

from buildimpact.demo.commits import packed, sample_commits


def test_the_demos_server_variant_builds_a_part_of_the_sources():
    _, files = next(sample_commits())
    whole, server = (
        set(zipfile.ZipFile(io.BytesIO(packed(files, variant))).namelist())
        for variant in ("default", "server")
    )

    assert "src/net/session.cpp" in server
    assert server < whole
