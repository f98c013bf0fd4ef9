"""Count an archive's members without reading them.

zipfile and tarfile take tens of microseconds and hundreds of bytes for each member, so they would reach the
limit on members only after half a minute. These counts may fall short on an odd archive, but never run over.
"""

import struct
import zipfile
from typing import IO, NamedTuple

# Compilers and Kbuild write one such record for each unit.
UNIT_RECORD_ENDINGS = (b".d", b".Po", b".Plo", b".o.cmd")

_CHUNK_BYTES = 64 << 10
_ZIP_ENTRY_MARK = b"PK\x01\x02"
# An entry of the directory: its mark, and the lengths of the name, extra field and comment that follow it.
_ZIP_ENTRY = struct.Struct("<4s24xHHH12x")
# In a large zip, these lie between the directory and the last record.
_ZIP64_MARK = b"PK\x06\x06"
_ZIP64_RECORDS_BYTES = 76
_BLOCK_BYTES = 512
_TAR_SIZE, _TAR_SIZE_END, _TAR_TYPE = 124, 135, 156
# Long names and extended headers, which describe the member after them.
_TAR_PREFIX_TYPES = b"LKxgX"


class Counts(NamedTuple):
    members: int = 0
    unit_records: int = 0


def count_zip_members(stream: IO[bytes], most: int) -> Counts:
    """The count that a zip states is no use, because some programs let it wrap around at 65,536."""
    if not (last_record := zipfile._EndRecData(stream)):  # type: ignore[attr-defined]
        return Counts()
    mark, directory_bytes, position = last_record[0], last_record[5], last_record[-1]
    directory_end = position - _ZIP64_RECORDS_BYTES if mark == _ZIP64_MARK else position
    stream.seek(max(directory_end - directory_bytes, 0))
    count = records = 0
    rest = b""
    while count <= most and (chunk := stream.read(_CHUNK_BYTES)):
        chunk, at = rest + chunk, 0
        while (name_at := at + _ZIP_ENTRY.size) <= len(chunk):
            mark, name_bytes, extra_bytes, comment_bytes = _ZIP_ENTRY.unpack_from(chunk, at)
            if mark != _ZIP_ENTRY_MARK:
                return Counts(count, records)
            if (end := name_at + name_bytes + extra_bytes + comment_bytes) > len(chunk):
                break
            count += 1
            records += chunk.endswith(UNIT_RECORD_ENDINGS, name_at, name_at + name_bytes)
            at = end
        rest = chunk[at:]
    return Counts(count, records)


def count_tar_members(stream: IO[bytes], most: Counts, most_bytes: int) -> Counts:
    """`stream` is uncompressed, and stands at a header. Each count stops once past its maximum."""
    count = records = at = read_bytes = 0
    while count <= most.members and read_bytes <= most_bytes and (chunk := stream.read(_CHUNK_BYTES)):
        read_bytes += len(chunk)
        last, names_matter = len(chunk) - _BLOCK_BYTES, records <= most.unit_records
        while at <= last:
            try:
                size_bytes = abs(int(chunk[at + _TAR_SIZE : at + _TAR_SIZE_END], 8))
            except ValueError:
                # The closing block, damage, or a size in GNU's binary form.
                return Counts(count, records)
            if chunk[at + _TAR_TYPE] not in _TAR_PREFIX_TYPES:
                count += 1
                if names_matter:
                    records += chunk.endswith(UNIT_RECORD_ENDINGS, at, chunk.find(0, at))
            at += _BLOCK_BYTES + size_bytes + -size_bytes % _BLOCK_BYTES
        at -= len(chunk)
    return Counts(count, records)
