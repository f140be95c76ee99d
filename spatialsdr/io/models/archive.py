"""The file: ``model.json``, ``arrays/N.npy``, and a checksum as the zip's comment."""

import hashlib
import json
import math
import zipfile
from collections.abc import Mapping
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from ..._types import Array, FilePath
from ...modelling.model import Core
from ..paths import existing, reading
from ..writers import write_bytes
from .first_format import migrated
from .parts import built, decode, encode

FORMAT, VERSION = "spatialsdr model", 2
_INDEX = "model.json"
_MOST_BYTES = 256 * 2**20
# Parsed JSON takes many times its size on disk.
_MOST_INDEX_BYTES = 16 * 2**20
_DIGEST_LENGTH = 64


def write_model(model: Core, path: FilePath, *, overwrite: bool) -> Path:
    """Write the file whole or not at all. The same model always gives the same bytes."""
    names: dict[bytes, str] = {}

    def store(array: Array) -> str:
        stream = BytesIO()
        np.lib.format.write_array(stream, np.ascontiguousarray(array), (1, 0), allow_pickle=False)
        return names.setdefault(stream.getvalue(), f"arrays/{len(names)}.npy")

    index = {"format": FORMAT, "version": VERSION, "model": encode(model, store)}
    members = {_INDEX: json.dumps(index, indent=1, allow_nan=False).encode()}
    members |= {name: content for content, name in names.items()}
    data = sealed(members)
    _require_size(_INDEX, len(members[_INDEX]), _MOST_INDEX_BYTES)
    _require_size("the file", len(data), _MOST_BYTES)
    return write_bytes(data, path, overwrite=overwrite)


def read_model(path: FilePath) -> Core:
    """Read a file that need not be trusted."""
    file = existing(path)
    # A damaged file can make zipfile, json or numpy raise almost anything.
    with reading(file, "a spatialsdr model", Exception):
        _require_size("the file", file.stat().st_size, _MOST_BYTES)
        data = file.read_bytes()
        members = _members(data)
        index = _index(members)
        if data[-_DIGEST_LENGTH:] != _digest(data[:-_DIGEST_LENGTH]):
            raise ValueError("its checksum is wrong, so it was cut or altered after it was saved.")
        # Each array is made once, so that repeating a name cannot multiply the memory.
        fetch = cache(lambda name: _array(members.pop(name)))
        model: Core = decode(index["model"], fetch, migrated if index["version"] == 1 else built)
        # A model whose parts do not fit together should fail now, not halfway through a map.
        model.outputs(["predictors", "members"], model.searched.limits)
    return model


def sealed(members: Mapping[str, bytes]) -> bytes:
    """An uncompressed, undated zip that ends in the SHA-256 of all its other bytes."""
    stream = BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.comment = bytes(_DIGEST_LENGTH)
        for name, content in members.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o644 << 16
            archive.writestr(entry, content)
    body = stream.getvalue()[:-_DIGEST_LENGTH]
    return body + _digest(body)


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()


def _members(data: bytes) -> dict[str, bytes]:
    if not zipfile.is_zipfile(BytesIO(data)):
        raise ValueError("it is not a whole zip file, so it is cut short or of another kind.")
    with zipfile.ZipFile(BytesIO(data)) as archive:
        entries = archive.infolist()
        if _INDEX not in archive.namelist():
            raise ValueError(f"it is a zip file with no {_INDEX}.")
        _require_size("the unpacked file", sum(entry.file_size for entry in entries), _MOST_BYTES)
        _require_size(_INDEX, archive.getinfo(_INDEX).file_size, _MOST_INDEX_BYTES)
        # Other methods unpack without a bound, whatever size the entry declares.
        if {entry.compress_type for entry in entries} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise ValueError("it was packed again, and so altered, after it was saved.")
        return {entry.filename: archive.open(entry).read(entry.file_size) for entry in entries}


def _index(members: dict[str, bytes]) -> dict[str, Any]:
    index = json.loads(members[_INDEX])
    if not isinstance(index, dict) or index.get("format") != FORMAT:
        raise ValueError(f"its {_INDEX} does not name the format {FORMAT!r}.")
    if index.get("version") not in range(1, VERSION + 1):
        raise ValueError(
            f"it has format version {index.get('version')!r}, and this release reads up to "
            f"version {VERSION}. A newer file needs a newer spatialsdr."
        )
    return index


def _array(data: bytes) -> Array:
    """numpy's own reader would allocate whatever the header asks for."""
    stream = BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in "biufU":
        raise ValueError(f"an array must hold numbers or text; got the type {dtype}.")
    _require_size("an array", math.prod(max(n, 1) for n in shape) * dtype.itemsize, _MOST_BYTES)
    values = np.frombuffer(data, dtype, offset=stream.tell())
    return values.reshape(shape, order="F" if is_fortran else "C").copy(order="K")


def _require_size(what: str, size: int, most: int) -> None:
    if size > most:
        raise ValueError(
            f"In a saved model, {what} may take at most {most // 2**20} MiB; got {size:,} bytes."
        )
