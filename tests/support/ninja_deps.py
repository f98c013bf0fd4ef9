"""Ninja's binary dependency log, written without Ninja."""

import struct


def write_ninja_deps(*steps, version=4):
    """A .ninja_deps of (output, inputs) pairs."""
    data, ids = b"# ninjadeps\n" + struct.pack("<i", version), {}
    for output, inputs in steps:
        for name in (output, *inputs):
            if name not in ids:
                padded = name.encode() + b"\0" * (-len(name.encode()) % 4)
                data += struct.pack("<I", len(padded) + 4) + padded + struct.pack("<i", ~len(ids))
                ids[name] = len(ids)
        words = [ids[output], 1, *[0] * (version > 3), *(ids[name] for name in inputs)]
        data += struct.pack(f"<{len(words) + 1}I", 1 << 31 | 4 * len(words), *words)
    return data
