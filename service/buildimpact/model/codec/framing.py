"""The framing of every stored or uploaded blob: one byte of format version, then a zstd frame."""

import sys

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

FORMAT_VERSION = 2


class DamagedError(ValueError):
    """Bytes that no release wrote."""


class NewerFormatError(DamagedError):
    """Bytes in a format version that this release does not know."""


class TooLargeError(ValueError):
    """A frame that unpacks to more than was allowed."""


def compression_options(level: int = 6) -> dict[int, int]:
    return {zstd.CompressionParameter.compression_level: level, zstd.CompressionParameter.checksum_flag: 1}


def pack(data: bytes, level: int = 6, version: int = FORMAT_VERSION) -> bytes:
    return bytes([version]) + zstd.compress(data, options=compression_options(level))


def unpack(blob: bytes, max_bytes: int = sys.maxsize - 1) -> bytes:
    check_version(blob[:1])
    decompressor = zstd.ZstdDecompressor()
    try:
        data = decompressor.decompress(memoryview(blob)[1:], max_bytes + 1)
    except zstd.ZstdError as error:
        raise DamagedError(str(error)) from error
    if len(data) > max_bytes:
        raise TooLargeError
    if not decompressor.eof:
        raise DamagedError("it is cut off")
    if decompressor.unused_data:
        raise DamagedError("other data follows its end")
    return data


def check_version(byte: bytes) -> None:
    if not byte or not byte[0]:
        raise DamagedError("it has no format version")
    if byte[0] > FORMAT_VERSION:
        raise NewerFormatError(f"it has format version {byte[0]}, and this release reads {FORMAT_VERSION}")
