"""R's files as rdata parses them, made quick on long columns of text and safe to convert."""

import bz2
import gzip
import lzma
import re
import struct
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from rdata.conversion import convert_char
from rdata.parser import DEFAULT_ALTREP_MAP, RData, RObject, RObjectInfo, RObjectType, parse_data

from .columns import distinct_names

_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    b"BZ": bz2.decompress,
    b"\xfd7": lzma.decompress,
}
_FLAGS_AND_LENGTH = struct.Struct(">ii")
_TEXT, _STRING = RObjectType.STR.value, RObjectType.CHAR.value
# The flags and length of a vector of text, and then the flags of its first string.
_TEXT_START = re.compile(rb"\0\0\0\x10(?=(\0...)\0[\0\4].\x09)", re.DOTALL)
_LONG = 100
# A workspace holds functions and fitted models too, on whose parts rdata's converter fails.
_CODE = {RObjectType[name] for name in ("CLO", "ENV", "LANG", "PROM", "BCODE", "EXTPTR")}


def parse_r(data: bytes, encoding: str | None) -> RData:
    """The objects of an .rds or .rdata file. `encoding` is for text that R left unmarked."""
    data, columns = _without_long_text(_DECOMPRESSORS.get(data[:2], bytes)(data))
    forms = {**DEFAULT_ALTREP_MAP, b"compact_intseq": _sequence}
    parsed = parse_data(data, altrep_constructor_dict=forms)
    _mend(parsed.object, columns, encoding or parsed.extra.encoding or "utf-8")
    return parsed


def _info(kind: RObjectType, flags: int = 0) -> RObjectInfo:
    return RObjectInfo(kind, object=False, attributes=False, tag=False, gp=flags >> 12, reference=0)


def _sequence(state: RObject) -> tuple[RObjectInfo, np.ndarray]:
    """rdata's own cuts a descending sequence, such as 9:1, short."""
    count, first, step = state.value
    return _info(RObjectType.INT), (first + step * np.arange(count)).astype(np.int32)


def _without_long_text(data: bytes) -> tuple[bytes, dict[bytes, list[Any]]]:
    """Swap each long vector of text for a key: rdata takes 30 times as long over a census's."""
    parts, columns, done = [], dict[bytes, list[Any]](), 0
    for found in _TEXT_START.finditer(data):
        count = int.from_bytes(found[1])
        if count >= _LONG and found.start() >= done and (read := _strings(data, found, count)):
            # No string of R's holds a zero byte.
            key = b"\0%d" % len(columns)
            parts += [data[done : found.start()], struct.pack(">4i", _TEXT, 1, _STRING, len(key))]
            parts.append(key)
            columns[key], done = read
    return b"".join([*parts, data[done:]]), columns


def _strings(data: bytes, start: re.Match[bytes], count: int) -> tuple[list[Any], int] | None:
    """The strings and where they end; None for numbers that only began like text."""
    strings: list[Any] = []
    at, header = start.end(1), _FLAGS_AND_LENGTH.unpack_from
    for _ in range(count):
        flags, length = header(data, at)
        if flags & 0xFFF != _STRING or not -1 <= length <= len(data) - at - 8:
            return None
        raw = data[at + 8 : at + 8 + length]
        at += 8 + len(raw)
        if not raw.isascii():
            strings.append(RObject(_info(RObjectType.CHAR, flags), raw, None, None))
        else:
            strings.append(None if length < 0 else raw.decode())
    return strings, at


def _mend(node: RObject, columns: dict[bytes, list[Any]], encoding: str) -> None:
    """Put the long text back, blank out code, and keep names that repeat apart."""
    if node.info.type in _CODE:
        node.info, node.value, node.attributes = _info(RObjectType.NILVALUE), None, None
    elif node.info.type is RObjectType.STR:
        if len(node.value) == 1 and node.value[0].value in columns:
            _set_text(node, _decoded(columns[node.value[0].value], encoding))
        return
    members = node.value if isinstance(node.value, list | tuple) else ()
    for member in (*members, node.attributes, node.referenced_object):
        if isinstance(member, RObject):
            _mend(member, columns, encoding)
    if node.info.type is RObjectType.LIST and node.tag is not None:
        symbol, names = node.tag.referenced_object or node.tag, node.value[0]
        if symbol.value.value == b"names":
            _set_text(names, distinct_names(_decoded(names.value, encoding)))


def _decoded(strings: list[Any], encoding: str) -> list[Any]:
    return [
        convert_char(text, default_encoding=encoding) if isinstance(text, RObject) else text
        for text in strings
    ]


def _set_text(node: RObject, strings: list[Any]) -> None:
    # Marked as integers, a finished array passes through rdata's converter untouched.
    node.info, node.value = replace(node.info, type=RObjectType.INT), np.array(strings, object)
