"""Count an archive's members without reading them.

zipfile and tarfile take tens of microseconds and hundreds of bytes for each member, so they would reach the
limit on members only after half a minute. These counts may fall short on an odd archive, but never run over.
"""

import zipfile
from typing import IO

_CHUNK_BYTES = 64 << 10
_ZIP_ENTRY_MARK = b"PK\x01\x02"
# In a large zip, these lie between the directory and the last record.
_ZIP64_MARK = b"PK\x06\x06"
_ZIP64_RECORDS_BYTES = 76
_BLOCK_BYTES = 512
_TAR_SIZE, _TAR_SIZE_END, _TAR_TYPE = 124, 135, 156
# Long names and extended headers, which describe the member after them.
_TAR_PREFIX_TYPES = b"LKxgX"


def count_zip_members(stream: IO[bytes]) -> int:
    """The count that a zip states is no use, because some programs let it wrap around at 65,536."""
    if not (last_record := zipfile._EndRecData(stream)):  # type: ignore[attr-defined]
        return 0
    mark, directory_bytes, position = last_record[0], last_record[5], last_record[-1]
    directory_end = position - _ZIP64_RECORDS_BYTES if mark == _ZIP64_MARK else position
    stream.seek(max(directory_end - directory_bytes, 0))
    count, tail = 0, b""
    while chunk := stream.read(_CHUNK_BYTES):
        count += (tail + chunk).count(_ZIP_ENTRY_MARK)
        tail = chunk[1 - len(_ZIP_ENTRY_MARK) :]
    return count


def count_tar_members(stream: IO[bytes], most: int, most_bytes: int) -> int:
    """`stream` is uncompressed, and stands at a header. Counting stops once past either maximum."""
    count = at = read_bytes = 0
    while count <= most and read_bytes <= most_bytes and (chunk := stream.read(_CHUNK_BYTES)):
        read_bytes += len(chunk)
        last = len(chunk) - _BLOCK_BYTES
        while at <= last:
            try:
                size_bytes = abs(int(chunk[at + _TAR_SIZE : at + _TAR_SIZE_END], 8))
            except ValueError:
                # The closing block, damage, or a size in GNU's binary form.
                return count
            if chunk[at + _TAR_TYPE] not in _TAR_PREFIX_TYPES:
                count += 1
            at += _BLOCK_BYTES + size_bytes + -size_bytes % _BLOCK_BYTES
        at -= len(chunk)
    return count
