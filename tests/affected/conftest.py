import pytest

from tests.affected.projects import SUITE, Project


@pytest.fixture(scope="session")
def suite(tmp_path_factory):
    """Built once with Ninja. Tests must leave it as it is."""
    project = Project(tmp_path_factory.mktemp("suite"), SUITE)
    project.build.build()
    return project
