"""The rdata library's parser, made quick on long columns of text."""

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
from rdata.parser import DEFAULT_ALTREP_MAP, RData, RObject, RObjectType, parse_data
from rdata.parser._parser import parse_r_object_info
from rdata.parser._xdr import ParserXDR

_DECOMPRESSORS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    b"BZ": bz2.decompress,
    b"\xfd7": lzma.decompress,
}
_FLAGS_AND_LENGTH = struct.Struct(">ii")
_LONG = 100
_NULL = RObject(parse_r_object_info(RObjectType.NILVALUE.value), None, None, None)


def _sequence(state: RObject) -> tuple[Any, np.ndarray]:
    """rdata's own cuts a descending sequence, such as 9:1, short."""
    count, first, step = state.value
    return parse_r_object_info(RObjectType.INT.value), (first + step * np.arange(count)).astype(
        np.int32
    )


_COMPACT_FORMS = {**DEFAULT_ALTREP_MAP, b"compact_intseq": _sequence}


def parse_r(data: bytes, encoding: str | None) -> RData:
    """The objects of an .rds or .rdata file. `encoding` is for text that R left unmarked."""
    data = _DECOMPRESSORS.get(data[:2], bytes)(data)
    if start := re.match(rb"(RDX[23]\n)?X\n", data):
        return _Parser(data[start.end() :], encoding).parse_all()
    return parse_data(data, altrep_constructor_dict=_COMPACT_FORMS)


class _Parser(ParserXDR):
    """rdata builds several objects for every string, which is nearly all of its time."""

    def __init__(self, data: bytes, encoding: str | None) -> None:
        super().__init__(
            memoryview(data), expand_altrep=True, altrep_constructor_dict=_COMPACT_FORMS
        )
        self.data, self.encoding = data, encoding

    def parse_extra_info(self, versions: Any) -> Any:
        extra = super().parse_extra_info(versions)
        self.encoding = self.encoding or extra.encoding or "utf-8"
        return extra

    def parse_R_object(
        self, reference_list: Any = None, bytecode_rep_list: Any = None, info_int: int | None = None
    ) -> RObject:
        at = self.file.tell()
        flags, length = _FLAGS_AND_LENGTH.unpack(self.data[at : at + 8].ljust(8))
        if info_int is not None or flags != RObjectType.STR.value or length < _LONG:
            found = super().parse_R_object(reference_list, bytecode_rep_list, info_int)
            # A saved workspace holds functions too, on which rdata's converter fails.
            return _NULL if found.info.type is RObjectType.CLO else found
        # Marked as integers, the finished array passes through rdata's converter untouched.
        info = replace(parse_r_object_info(flags), type=RObjectType.INT)
        return RObject(info, self._strings(at + 8, length), None, None)

    def _strings(self, at: int, count: int) -> np.ndarray:
        data, header = self.data, _FLAGS_AND_LENGTH.unpack_from
        strings: list[Any] = []
        for _ in range(count):
            flags, length = header(data, at)
            at += 8
            if length < 0:
                strings.append(None)
                continue
            raw = data[at : at + length]
            at += length
            strings.append(raw.decode() if raw.isascii() else self._decoded(raw, flags))
        self.file.seek(at)
        return np.array(strings, dtype=object)

    def _decoded(self, raw: bytes, flags: int) -> str | bytes | None:
        text = RObject(parse_r_object_info(flags), raw, None, None)
        return convert_char(text, default_encoding=self.encoding)
