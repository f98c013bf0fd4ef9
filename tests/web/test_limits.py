import bz2
import io
import json
import re
import resource
import shutil
import socket
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.support.server import Server
from tests.support.tools import write_files
from tests.support.uploads import API, SOURCES, archive, commit_path, form, sized_project


@pytest.mark.parametrize(
    ("setting", "most", "fields"),
    [
        ("upload_bytes", 2000, form(bytes(2001))),
        ("unpacked_bytes", 2000, form({"a.c": " " * 2001})),
        ("members", 6, form()),
        ("path_length", 40, form({"a" * 40 + ".c": ""})),
        ("path_length", 40, form(changed="a" * 40 + ".c")),
        ("units", 3, form()),
        ("pairs", 9, form()),
        ("upload_parts", 2, form(branch="main", subject="Start")),
        ("list_bytes", 100, form(changed="a.h\n" * 26)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_past_a_limit_comes_a_413_that_names_the_setting(start, setting, most, fields):
    service = start(limits={setting: most})

    response = service.put(commit_path(1), fields)

    assert (response.status_code, f"limits.{setting}" in response.json["hint"]) == (413, True)
    assert service.store.projects() == []


def test_input_exactly_at_the_limits_is_taken(start):
    limits = {"members": len(SOURCES), "units": 4, "pairs": 10, "upload_parts": 2, "list_bytes": 100}

    assert start(limits=limits).upload(1, changed="a.h\n" * 25).status_code == 201


def test_a_json_body_has_a_limit_too(start):
    service = start(limits={"list_bytes": 100}).with_history()

    assert (
        service.request("POST", commit_path(1, "estimate"), json={"changed": ["a" * 99]}).status_code == 413
    )


def test_each_token_has_a_rate_of_its_own_and_probes_have_none(start):
    service = start(limits={"requests_per_minute": 2})

    *allowed, refused = (service.get(API) for _ in range(3))

    assert [each.status_code for each in (*allowed, refused)] == [200, 200, 429]
    assert 1 <= int(refused.headers["Retry-After"]) <= 60
    assert (service.get(API, service.token()).status_code, service.get("/readyz").status_code) == (200, 200)


def test_wrong_tokens_count_against_their_address_which_only_a_trusted_proxy_may_name(start):
    service = start(limits={"anonymous_requests_per_minute": 1}, trusted_proxies=["192.0.2.1"])

    def status(peer, forwarded):
        options = {"headers": {"X-Forwarded-For": forwarded}, "environ_base": {"REMOTE_ADDR": peer}}
        return service.get(API, "wrong", **options).status_code

    assert [status("198.51.100.1", claim) for claim in ("203.0.113.1", "203.0.113.2")] == [401, 429]
    forwarded = ("203.0.113.1", "203.0.113.2", "203.0.113.9, 203.0.113.2")
    assert [status("192.0.2.1", each) for each in forwarded] == [401, 401, 429]


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """A server with the default limits, whose worker may take 300 MB and 30 s of processor time more."""
    if sys.platform != "linux":
        pytest.skip("capping another process needs Linux")
    database = f"sqlite:///{tmp_path_factory.mktemp('capped') / 'a.db'}"
    env = {"BUILDIMPACT_WORKERS": 1, "BUILDIMPACT_THREADS": 2, "BUILDIMPACT_SILENCE_SECONDS": 1}
    with Server(database, "--no-auth", env=env) as server:
        [worker] = server.workers(1)
        used = int(re.search(r"VmData:\s+(\d+)", Path(f"/proc/{worker}/status").read_text())[1]) << 10
        resource.prlimit(worker, resource.RLIMIT_DATA, (used + (300 << 20),) * 2)
        resource.prlimit(worker, resource.RLIMIT_CPU, (30, 30))
        yield server
        assert server.workers(1) == [worker]


def tar_header(name, size, kind=tarfile.REGTYPE):
    entry = tarfile.TarInfo(name)
    entry.size, entry.type = size, kind
    return entry.tobuf(tarfile.GNU_FORMAT)


def bomb(header, mebibytes):
    """bzip2 streams may be joined, so one compressed block of zeros is repeated."""
    return bz2.compress(header) + bz2.compress(bytes(16 << 20)) * (mebibytes // 16 + 1)


def zip_of_a_huge_member():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as zipped:
        zipped.writestr("a.c", "")
        zipped.filelist[0].file_size = 9 << 30
    return packed.getvalue()


def many_pairs():
    """23,000 units over a chain of as many headers: 529 million pairs."""
    count = 23_000
    chain = {f"h{n}.h": f'#include "h{n + 1}.h"\n' for n in range(count)}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as zipped:
        for name, text in (chain | {"a.c": '#include "h0.h"\n'}).items():
            zipped.writestr(name, text)
    return form(packed.getvalue(), units="a.c\n" * count)


@pytest.mark.parametrize(
    "fields",
    [
        pytest.param(lambda: form(bomb(tar_header("a.c", 9 << 30), 9 << 10)), id="9 GB in a tar"),
        pytest.param(lambda: form(zip_of_a_huge_member()), id="9 GB in a zip"),
        pytest.param(
            lambda: form(bomb(tar_header("x", 1 << 30, tarfile.GNUTYPE_LONGNAME), 1 << 10)),
            id="a name of 1 GB",
        ),
        pytest.param(lambda: form(sized_project(1), units="u0.c\n" * 500_001), id="units"),
        pytest.param(many_pairs, id="pairs"),
    ],
)
def test_a_small_upload_that_stands_for_a_huge_input_is_refused_under_a_cap(capped, fields):
    response = capped.request("PUT", commit_path(1), fields=fields())

    assert response.status == 413, response.data


def raw_upload(server, length):
    connection = socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2])), timeout=30)
    head = f"PUT {commit_path(1)} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n"
    connection.sendall(f"{head}Content-Type: multipart/form-data; boundary=b\r\n\r\n".encode())
    return connection


def test_an_upload_that_declares_too_many_bytes_is_refused_before_it_sends_any(capped):
    with raw_upload(capped, 2 << 30) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_clients_that_fall_silent_do_not_keep_the_threads(capped):
    with raw_upload(capped, 100) as one, raw_upload(capped, 100) as other:
        assert (one.recv(12), other.recv(12)) == (b"HTTP/1.1 400",) * 2
    assert capped.request("GET", "/healthz").status == 200


def test_a_body_of_undeclared_length_is_cut_at_the_limit(start):
    body = b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n' + bytes(5000)

    response = start(limits={"upload_bytes": 2000}).request(
        "PUT",
        commit_path(1),
        input_stream=io.BytesIO(body),
        content_type="multipart/form-data; boundary=b",
        headers={"Transfer-Encoding": "chunked"},
        environ_overrides={"wsgi.input_terminated": True},
    )

    assert response.status_code == 413


def with_links(files, disk):
    packed = io.BytesIO(archive(files, "w"))
    with tarfile.open(fileobj=packed, mode="a") as tar:
        for name, kind, target in (
            ("soft.h", tarfile.SYMTYPE, disk / "canary.h"),
            ("hard.h", tarfile.LNKTYPE, disk / "canary.h"),
            ("folder", tarfile.SYMTYPE, disk),
        ):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = kind, str(target)
            tar.addfile(link)
    return packed.getvalue()


def uploads_that_point_at(disk):
    places = {"root": str(disk), "build_dir": str(disk), "include_dir": str(disk)}
    command = f"cc @{disk}/flags.rsp -I{disk} -include {disk}/canary.h -MD -MF {disk}/a.o.d -c a.c -o a.o"
    database = json.dumps([{"directory": str(disk), "file": "a.c", "command": command, "output": "a.o"}])
    includes = (
        "canary.h",
        f"{disk}/canary.h",
        f"{'../' * 20}{disk}/canary.h",
        "soft.h",
        "hard.h",
        "folder/canary.h",
    )
    tree = {"a.c": "".join(f'#include "{each}"\n' for each in includes)}
    manifest = f"include {disk}/rules.ninja\nsubninja {disk}/rules.ninja\nrule cc\n command = {command}\n"
    build = {"a.o.d": f"a.o: a.c {disk}/canary.h {disk}/link.h\n"}
    entity = f'<!DOCTYPE x [<!ENTITY e SYSTEM "file://{disk}/canary.h">]>'
    compound = '<compounddef id="a_8c" kind="file"><compoundname>a.c</compoundname><includes>&e;</includes>'
    area = '<area shape="rect" id="node1" title="&e;" alt="" coords="5,5,9,9"/>'
    for fields in (places, {}):
        yield form(with_links(tree, disk), **fields)
        yield form(tree, units=database, config=f'[paths]\ninclude_dirs = ["{disk}"]', **fields)
        yield form(tree | {"compile_commands.json": database}, **fields)
        yield form(build | {"compile_commands.json": database}, **fields)
        yield form(
            build | {"build.ninja": f"{manifest}build a.o: cc a.c\n depfile = {disk}/a.o.d\n"}, **fields
        )
        yield form(build | {"CMakeCache.txt": f"CMAKE_HOME_DIRECTORY:INTERNAL={disk}\n"}, **fields)
        yield form(
            {"a_8c.xml": f'{entity}<doxygen version="1.9.4">{compound}</compounddef></doxygen>'}, **fields
        )
        yield form({"a_8c__incl.map": f'{entity}<map id="a.c" name="a.c">{area}</map>'}, **fields)
    yield form({f"{disk}/written.c": "", f"{'../' * 20}{disk}/written.h": ""})
    yield [("file", (f"{disk}/written.c", ""))]


def test_nothing_in_an_upload_makes_the_server_touch_its_own_disk(service, tmp_path):
    disk, touched, watching = tmp_path / "disk", [], []
    # An audit hook cannot be removed, so it is switched off instead.
    sys.addaudithook(
        lambda event, details: (
            watching
            and event.startswith(("open", "os.", "subprocess"))
            and str(disk) in repr(details)
            and touched.append((event, details))
        )
    )

    def answers():
        watching.append(True)
        responses = [
            service.put(commit_path(1, "snapshot?replace=true"), each) for each in uploads_that_point_at(disk)
        ]
        watching.clear()
        assert {each.status_code for each in responses} <= {200, 201, 422}
        return [each.json | {"request_id": None} for each in responses]

    files = {
        "canary.h": '#include "sung.h"\n',
        "sung.h": "",
        "a.c": '#include "sung.h"\n',
        "flags.rsp": "-include sung.h",
    }
    write_files(disk, files | {"a.o.d": "a.o: a.c sung.h\n", "rules.ninja": "build sung.o: cc sung.c\n"})
    (disk / "link.h").symlink_to("sung.h")
    with_the_files = answers()
    assert not list(disk.glob("written*"))
    shutil.rmtree(disk)

    assert (with_the_files, touched) == (answers(), [])
    assert "sung" not in str(with_the_files)
    assert {each.get("basis") for each in with_the_files} >= {"scan", "compiler", "doxygen"}
