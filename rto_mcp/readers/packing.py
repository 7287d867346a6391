"""Unpacks gzip, Zstandard and zip, and stops when the result grows out of proportion."""

import gzip
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import IO

from rto_mcp.core.errors import InputError, LimitError
from rto_mcp.readers.limits import MAX_DOCUMENT, MAX_EXPANSION, MAX_FILE, MAX_LINE, MB

if sys.version_info >= (3, 14):
    import zipfile

    from compression import zstd
else:
    from backports import zstd
    from backports.zstd import zipfile

_CHUNK = 2**18
_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError)
_ZIP_DAMAGE = (*_DAMAGE, zipfile.BadZipFile, NotImplementedError, RuntimeError, OSError, UnicodeError, OverflowError)
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD)  # those that unpack a piece at a time


def unpack(file: IO[bytes], is_gzip: bool) -> Iterator[bytes]:
    try:
        with gzip.GzipFile(fileobj=file) if is_gzip else zstd.ZstdFile(file) as unpacked:
            while chunk := unpacked.read(_CHUNK):
                _check_expansion(file.tell(), unpacked.tell())
                yield chunk
    except _DAMAGE as error:
        raise InputError(f"the compressed data is damaged ({error}); copy the file again") from error


def zip_members(file: IO[bytes], size: int, wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    try:
        with zipfile.ZipFile(file) as archive:
            # A member that was written twice counts once, as its later self.
            members = list(
                {member.filename: member for member in archive.infolist() if wanted(member.filename)}.values()
            )
            _check_expansion(size, sum(member.file_size for member in members))
            for member in members:
                if member.file_size > MAX_DOCUMENT:
                    raise LimitError(f"{member.filename} is over the limit of {MAX_DOCUMENT // MB} MB")
                if member.compress_type not in _ZIP_METHODS:
                    raise InputError(f"{member.filename} is compressed by an unsupported method; use deflate")
                with archive.open(member) as content:
                    yield member.filename, content.read(member.file_size + 1)
    except InputError:
        raise
    except (*_ZIP_DAMAGE, ValueError) as error:
        raise InputError(f"the zip archive is damaged ({error}); copy the file again") from error


def _check_expansion(packed: int, unpacked: int) -> None:
    limit = min(MAX_FILE, max(MAX_LINE, packed * MAX_EXPANSION))
    if unpacked > limit:
        raise LimitError(f"the file unpacks to more than the limit of {limit // MB:,} MB for its size; unpack it first")
