import os

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.support.browser", "tests.support.databases"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """Keep the developer's settings, data folder, git identity and CI service out of the tests."""
    foreign = (
        "BUILDIMPACT_",
        "GITHUB_",
        "GITLAB_",
        "CI_",
        "GIT_",
        "JENKINS_",
        "BUILDKITE",
        "CIRCLE",
        "TF_BUILD",
        "CHANGE_",
        "BUILD_SOURCE",
    )
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(foreign) or name in ("DATABASE_URL", "PORT", "WEB_CONCURRENCY"):
                patch.delenv(name)
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path_factory.getbasetemp()))
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "Test")
            patch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
        yield


@pytest.fixture(autouse=True)
def outside_this_checkout(tmp_path, monkeypatch):
    """Commands use the checkout that they are run in."""
    monkeypatch.chdir(tmp_path)
