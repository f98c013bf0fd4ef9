"""A small project as the service receives it, with counts that can be checked by eye."""

import hashlib
import io
import tarfile

API = "/api/v1/projects"

# types.h reaches 3 units of 4, mesh.h 2 and gpu.h 1.
SOURCES = {
    "include/types.h": "",
    "include/mesh.h": '#include "types.h"\n',
    "include/gpu.h": "",
    "src/draw.cc": '#include "mesh.h"\n#include "gpu.h"\n',
    "src/load.cc": '#include "mesh.h"\n',
    "src/math.cc": '#include "types.h"\n',
    "src/main.cc": "",
}
# gpu.h now reaches load.cc too.
GROWN = SOURCES | {"include/mesh.h": '#include "types.h"\n#include "gpu.h"\n'}


def commit_id(label):
    return hashlib.sha1(str(label).encode()).hexdigest()


def archive(files, mode="w:gz"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as tar:
        for name, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def sized_project(units):
    """`units` units, all of which read common.h, so that a stored report shows which upload it came from."""
    return {"common.h": ""} | {f"u{n}.c": '#include "common.h"\n' for n in range(units)}


def form(files=SOURCES, **fields):
    """Multipart fields as urllib3 takes them. `files` is a tree, or the `file` part's own bytes."""
    content = files if isinstance(files, bytes) else archive(files)
    return [("file", ("input", content)), *fields.items()]


def commit_path(label, rest="snapshot", project="engine"):
    return f"{API}/{project}/commits/{commit_id(label)}/{rest}"
