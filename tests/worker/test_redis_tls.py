"""rediss:// against a real Redis, whose certificate is its own authority and names only 127.0.0.1."""

import subprocess
from types import SimpleNamespace

import pytest

from buildimpact.errors import InputError, UnavailableError
from buildimpact.jobs.broker import Broker
from buildimpact.web.rates import _in_redis
from tests.support.server import Process, free_port
from tests.support.tools import require


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=redis"
    command = [require("openssl"), *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    flags = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-cert-file cert.pem --tls-key-file key.pem"
    command = [require("redis-server"), *flags.split(), "--tls-auth-clients", "no", "--save", ""]
    with Process(command, {}, cwd=folder) as server:
        server.wait_for_log("Ready to accept")
        yield {"port": port, "authority": folder / "cert.pem"}


def reaches_the_broker(url):
    try:
        Broker(url).announce(SimpleNamespace(id="job"))
    except UnavailableError as error:
        assert "certificate" in str(error).lower()
        return False
    return True


def reaches_the_rate_counter(url):
    return _in_redis(url).storage.check()


@pytest.mark.parametrize("reaches", [reaches_the_broker, reaches_the_rate_counter])
@pytest.mark.parametrize(
    ("url", "trusted"),
    [
        ("rediss://127.0.0.1:{port}/0", False),
        ("rediss://127.0.0.1:{port}/0?ssl_ca_certs={authority}", True),
        ("rediss://localhost:{port}/0?ssl_ca_certs={authority}", False),
        ("rediss://localhost:{port}/0?ssl_ca_certs={authority}&ssl_check_hostname=false", True),
        ("rediss://localhost:{port}/0?ssl_cert_reqs=CERT_NONE", True),
    ],
)
def test_the_certificate_and_its_name_are_verified_unless_the_url_says_not_to(redis, reaches, url, trusted):
    assert reaches(url.format(**redis)) == trusted


def test_a_misspelt_demand_is_refused():
    with pytest.raises(InputError, match="ssl_cert_reqs=requird"):
        Broker("rediss://127.0.0.1/0?ssl_cert_reqs=requird")
