"""The container of a model file: an uncompressed ZIP of one JSON document and NumPy arrays.

Nothing is compressed and every length is checked against the file's size, so reading takes memory
in proportion to the file, whatever its headers claim. ZIP's checksums catch damage.
"""

import io
import json
import math
import os
import sys
import tokenize
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray
from svm_runtime import atomic_writer

from svm_models.files.record import Record, blaming, integer
from svm_models.files.tagged_json import ARRAY_KINDS, decode, encode

FORMAT, VERSION = "wide-margin-model", 2
MAX_DOCUMENT_BYTES = 2**28
MAX_ARRAYS = 100_000
_DOCUMENT = "model.json"
_ZIP_MAGIC = b"PK\x03\x04"
_ZIP_FAULTS = (zipfile.BadZipFile, EOFError, NotImplementedError, OSError, OverflowError)
_HEADER_FAULTS = (ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError)
_MAX_HEADER_BYTES = 1024


def write_archive(path: str | os.PathLike[str], contents: dict[str, Any]) -> None:
    """Write a dictionary of plain values and arrays atomically, with no time stamp."""
    arrays: list[NDArray[Any]] = []
    document = {"format": FORMAT, "version": VERSION, **encode(contents, arrays)}
    text = json.dumps(document, allow_nan=False, indent=1).encode()
    _check_size(len(text), len(arrays))
    with atomic_writer(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), text)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


def is_archive(path: str | os.PathLike[str]) -> bool:
    """Whether a file starts as a model file does, even if it is damaged further on."""
    with Path(path).open("rb") as file:
        return file.read(len(_ZIP_MAGIC)) == _ZIP_MAGIC


def read_archive(path: str | os.PathLike[str]) -> Record:
    """Return what `write_archive` wrote, or raise `ModelFileError`."""
    with blaming(path), Path(path).open("rb") as file:
        start = file.read(8)
        if start in (b"svm_type", b"solver_t"):
            raise ValueError("it is a LIBSVM or LIBLINEAR model, which from_libsvm reads")
        if not start.startswith(_ZIP_MAGIC):
            raise ValueError("it is not a Wide Margin model file" if start else "it is empty")
        try:
            with zipfile.ZipFile(file) as archive:
                return _contents(archive, os.fstat(file.fileno()).st_size)
        except _ZIP_FAULTS as error:
            raise ValueError(f"it is truncated or damaged ({error!s:.80})") from None


def _check_size(n_document_bytes: int, n_arrays: int) -> None:
    if n_document_bytes > MAX_DOCUMENT_BYTES:
        raise ValueError(f"the JSON is above the limit of {MAX_DOCUMENT_BYTES:,} bytes")
    if n_arrays > MAX_ARRAYS:
        raise ValueError(f"there are {n_arrays:,} arrays, and the limit is {MAX_ARRAYS:,}")


def _contents(archive: zipfile.ZipFile, file_size: int) -> Record:
    members = {member.filename: member for member in archive.infolist()}
    if _DOCUMENT not in members:
        raise ValueError(f"it is not a Wide Margin model file, as it has no {_DOCUMENT}")
    if any(m.compress_type != zipfile.ZIP_STORED or m.flag_bits & 1 for m in members.values()):
        raise ValueError("its parts are compressed or encrypted; pack them with zip -0")
    if sum(max(m.file_size, m.compress_size) for m in members.values()) > file_size:
        raise zipfile.BadZipFile("its parts claim more bytes than it has")
    _check_size(members[_DOCUMENT].file_size, len(members) - 1)

    document = _document(archive.read(members.pop(_DOCUMENT)))
    arrays = {}
    for name, member in members.items():
        with archive.open(member) as file:
            arrays[name] = _array(file, member)
    return Record(decode(document, arrays))


def _document(text: bytes) -> dict[str, Any]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{_DOCUMENT} is not valid JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("it is not a Wide Margin model file")
    version = Record(document).value("version", integer(1, sys.maxsize))
    if version > VERSION:
        raise ValueError(
            f"it has format version {version}, which is newer than the version {VERSION} that "
            "this release reads. Upgrade Wide Margin"
        )
    return document


def _array(file: IO[bytes], member: zipfile.ZipInfo) -> NDArray[Any]:
    name, header = f"{member.filename!r:.40}", io.BytesIO(file.read(_MAX_HEADER_BYTES))
    try:
        version = npy.read_magic(header)
        shape, _, dtype = npy.read_array_header_1_0(header)
    except _HEADER_FAULTS:
        version = None
    if version != (1, 0):
        raise ValueError(f"{name} is not a NumPy array file of version 1.0")
    if dtype.kind not in ARRAY_KINDS or dtype.itemsize == 0:
        raise ValueError(f"{name} holds values of type {dtype}, which a model file never does")
    n_bytes = math.prod(shape) * dtype.itemsize
    if min(shape, default=0) < 0 or header.tell() + n_bytes != member.file_size:
        raise ValueError(f"the shape {shape} of {name} does not match its size")

    file.seek(0)
    array = np.asarray(npy.read_array(file, allow_pickle=False), dtype.newbyteorder("="))
    if dtype.kind == "U" and array.ravel().view(np.uint32).max(initial=0) > sys.maxunicode:
        raise ValueError(f"{name} holds text that is not Unicode")
    return array
