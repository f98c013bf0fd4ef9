"""What a hosting platform such as Heroku sets, and needs."""

import socket
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from buildimpact.errors import InputError
from buildimpact.settings import Settings, load_settings
from buildimpact.web import server
from tests.support.tools import PROJECT_ROOT
from tests.support.uploads import API


def test_web_concurrency_gives_way_to_our_own_variable_and_file(tmp_path):
    (tmp_path / "a.toml").write_text("workers = 5\n")
    others = ({}, {"BUILDIMPACT_WORKERS": "3"}, {"BUILDIMPACT_SETTINGS": str(tmp_path / "a.toml")})

    assert [load_settings({"WEB_CONCURRENCY": "7"} | each).processes() for each in others] == [7, 3, 5]
    with pytest.raises(InputError, match=r"^WEB_CONCURRENCY: "):
        load_settings({"WEB_CONCURRENCY": "many"})


def test_two_colons_take_clients_of_both_families():
    addresses = ["127.0.0.1", *["::1"] * socket.has_dualstack_ipv6()]
    with server.listen(Settings(host="::", port=0), no_auth=False) as listener:
        for address in addresses:
            with socket.create_connection((address, listener.getsockname()[1]), timeout=5):
                connection, peer = listener.accept()
                connection.close()
            assert peer[0].endswith(address)


def test_an_ipv4_proxy_is_trusted_when_an_ipv6_socket_reports_it(start):
    service = start(trusted_proxies=["192.0.2.0/24"], proxy_user_header="X-User").with_history()

    def status(peer):
        options = {"headers": {"X-User": "ada"}, "environ_base": {"REMOTE_ADDR": peer}}
        return service.get(f"{API}/engine", None, **options).status_code

    assert [status("::ffff:192.0.2.1"), status("::ffff:198.51.100.1")] == [200, 401]


def test_every_dependency_of_a_deployment_is_pinned_to_a_version_that_it_allows():
    project = tomllib.loads((PROJECT_ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    lines = (PROJECT_ROOT / "constraints.txt").read_text().splitlines()
    pinned = (line.partition(";")[0].partition("==") for line in lines)
    pins = {canonicalize_name(name): version for name, _, version in pinned}

    assert "--constraint constraints.txt" in (PROJECT_ROOT / "requirements.txt").read_text()
    for needed in map(Requirement, project["dependencies"] + extras["postgres"] + extras["worker"]):
        assert pins[canonicalize_name(needed.name)] in needed.specifier
