"""Text in any encoding, as UTF-8 chunks of whole lines."""

import codecs
from collections import deque
from collections.abc import Iterator

import numpy as np

from topk.model.errors import InputError
from topk.tables.formats import table
from topk.tables.formats.source import Source

MAX_LINE = 256 << 20
_FEWEST_LINES = 6
CACHE_BYTES = 1 << 17
"""So much text stays in the cache with the masks that are made of it."""
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# The code pages that spreadsheets save. A longer list gets more short Western files wrong.
_LEGACY = ["cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949"]


def encoding_of(start: bytes, named: str | None) -> str:
    """The encoding of a file that starts so: Unicode, or else the code page that is `named` or the likeliest one."""
    import chardet  # noqa: PLC0415

    found = chardet.detect(start, include_encodings=_UNICODE + _LEGACY, no_match_encoding="utf-8")["encoding"]
    # A run has one option for all its files, and some of them may be Unicode.
    chosen = named if named and not str(found).lower().startswith("utf") else found or "utf-8"
    return codecs.lookup(chosen).name.removesuffix("-sig").replace("ascii", "utf-8")


def count_of(byte: bytes, data: bytes) -> int:
    """`data.count(byte)`, in a tenth of its time."""
    values = np.frombuffer(data, np.uint8)
    pieces = (values[start : start + CACHE_BYTES] for start in range(0, len(values), CACHE_BYTES))
    return sum(int(np.count_nonzero(piece == ord(byte))) for piece in pieces)


class Text:
    """A file's lines. `line` counts those handed out so far, which the reader of each chunk keeps up to date."""

    def __init__(self, source: Source, encoding: str) -> None:
        self.name, self.line, self.encoding, self._source = source.name, 0, encoding, source
        self._decoder = None if self.encoding == "utf-8" else codecs.getincrementaldecoder(self.encoding)("replace")
        self._letter_bytes = len("aa".encode(encoding)) - len("a".encode(encoding))
        self._ready: deque[bytes] = deque()
        self._rest = b""
        first = self._next(1 << 16).removeprefix(codecs.BOM_UTF8)
        if b"\0" in first:
            raise InputError(
                "this is not text, nor a format that topk reads",
                "Use CSV, JSON, xlsx, ods, npy, npz, safetensors, .pt, Parquet or Arrow, or name its `encoding=NAME`.",
                self.name,
            )
        self._ready.append(first)

    @property
    def details(self) -> tuple[str, ...]:
        """The encoding, unless it is the usual one."""
        return () if self.encoding == "utf-8" else (f"encoding {self.encoding}",)

    def place(self, line: int) -> str:
        """A line of this file, counting from 1."""
        return self.name.at_line(line)

    def sample(self, lines: int, size: int) -> tuple[list[str], bool]:
        """The first `lines` lines, or as many as `size` bytes hold but at least a few, and whether that is all.

        They are still to be read.
        """
        found = [line for chunk in self._ready for line in chunk.splitlines(keepends=True)]
        more = b"?"
        while more and len(found) <= lines and (len(found) <= _FEWEST_LINES or sum(map(len, found)) < size):
            self._ready.append(more := self._next(1 << 18))
            found += more.splitlines(keepends=True)
        sample, total = [], 0
        for index, line in enumerate(found[:lines]):
            if index >= _FEWEST_LINES and total >= size:
                break
            sample.append(self.decode(line, index + 1))
            total += len(line)
        return sample, not more and len(sample) == len(found)

    def chunk(self, size: int | None = None) -> bytes:
        """The next whole lines, about `size` bytes of them; nothing at the end."""
        start = b"".join(self._ready)
        self._ready.clear()
        size = size or table.CHUNK_BYTES
        if len(start) < size:
            return start + self._next(size * self._letter_bytes)
        cut = start.find(b"\n", size - 1) + 1 or len(start)
        self._ready.append(start[cut:])
        return start[:cut]

    def chunks(self, size: int) -> Iterator[bytes]:
        """All that is left."""
        return iter(lambda: self.chunk(size), b"")

    def put_back(self, lines: bytes) -> None:
        """Have these lines read again."""
        self._ready.appendleft(lines)

    def is_sound(self, lines: bytes) -> bool:
        """Whether no byte of these lines was lost on its way from another encoding."""
        return self._decoder is None or "\ufffd".encode() not in lines

    def decode(self, lines: bytes, first: int) -> str:
        """Lines as text; `first` is the number of the first."""
        try:
            text = lines.decode()
            fault = text.find("\ufffd") if self._decoder else -1
            before = text[: max(fault, 0)].encode()
        except UnicodeDecodeError as error:
            fault, before = error.start, lines[: error.start]
        if fault < 0:
            return text
        raise InputError(
            f"this is not {self.encoding} text, as the start of the file is",
            "Name the encoding, such as `encoding=cp1252`. If it is no text file, see the formats that topk reads.",
            self.place(first + len((before + b".").splitlines()) - 1),
        )

    def _next(self, size: int) -> bytes:
        parts, length = [self._rest], len(self._rest)
        while data := self._source.read_lines(size):
            data = self._as_utf_8(data)
            if not length and data.endswith(b"\n"):
                return data
            # A final carriage return may be half of a line end.
            if cut := (data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1):
                self._rest = data[cut:]
                return b"".join([*parts, memoryview(data)[:cut]])
            parts.append(data)
            if (length := length + len(data)) > MAX_LINE:
                raise InputError(
                    f"a line is longer than {MAX_LINE >> 20} MB", "Put each sample on its own line.", self.name
                )
        self._rest = b""
        return b"".join([*parts, self._as_utf_8(b"")])

    def _as_utf_8(self, data: bytes) -> bytes:
        if self._decoder is None:
            return data
        try:
            return self._decoder.decode(data, final=not data).encode(errors="replace")
        except UnicodeError:
            raise InputError(
                f"this is not {self.encoding} text", "Correct or leave out `encoding=NAME`.", self.name
            ) from None


def count_lines(data: bytes) -> int:
    """As many as `splitlines` gives."""
    if b"\r" in data:
        return len(data.splitlines())
    return count_of(b"\n", data) + (not data.endswith(b"\n"))
