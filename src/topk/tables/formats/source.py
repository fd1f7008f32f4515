"""Open a file or a pipe as a stream of bytes, as often as need be."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import IO, Any

from topk.model.errors import InputError, MissingLibrary
from topk.model.places import Place
from topk.model.wording import printable
from topk.tables.formats.compressed import MAGIC_BYTES, compression_of, unpacked
from topk.tables.formats.tape import Tape
from topk.tables.options import Path

_SIGHT = 1 << 16


def name_of(path: Path) -> Place:
    """A path as messages show it."""
    return Place.of_file("standard input" if os.fspath(path) == "-" else printable(os.fspath(path)))


@contextmanager
def parsing(name: str, what: str) -> Iterator[None]:
    """Report whatever a library raises on a damaged file as bad input."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except MemoryError:
        raise InputError(
            f"this {what} does not fit in memory", "Save it as CSV, JSON Lines or Parquet.", name
        ) from None
    except BaseException as error:  # a panic in Rust is no Exception
        reason = printable(str(error).partition("\n")[0][:120]) or type(error).__name__
        raise InputError(f"this {what} is damaged or cut short ({reason})", "Save or copy it again.", name) from None


def require(module: str, name: str, command: str) -> ModuleType:
    """An optional library that the file `name` needs."""
    try:
        return import_module(module)
    except ImportError:
        raise MissingLibrary(f"reading this needs {module.partition('.')[0]}", f"Install it: {command}", name) from None


@dataclass
class Source:
    """An open, decompressed file. `start` holds its first bytes, which `read` gives again."""

    name: Place
    suffix: str
    stream: IO[bytes]
    stack: ExitStack
    start: bytes
    rewinds: bool
    _unread: bytes = b""

    def read(self, size: int) -> bytes:
        """The next bytes, at most `size`; none at the end."""
        if self._unread:
            data, self._unread = self._unread[:size], self._unread[size:]
            return data
        with parsing(self.name, "file"):
            return self.stream.read(size)

    def read_lines(self, size: int) -> bytes:
        """About `size` bytes. They end with a line if one end is in sight, which saves the reader a copy."""
        if self.rewinds and not self._unread and sys.platform != "win32":
            with parsing(self.name, "file"):
                size += os.pread(self.stream.fileno(), _SIGHT, self.stream.tell() + size).find(b"\n") + 1
        return self.read(size)

    def seekable(self) -> IO[bytes]:
        """The whole file with random access, which for a pipe or a compressed file takes a temporary copy."""
        if not self.rewinds:
            self.stream, self.rewinds = self.spool(self.read), True
        self.stream.seek(0)
        return self.stream

    def spool(self, read: Callable[[int], bytes]) -> IO[bytes]:
        """A temporary file with all that `read` gives."""
        copy = temporary_file(self.stack)
        while data := read(1 << 22):
            copy.write(data)
        return copy


class Input:
    """A path to read, which stays readable until `stack` closes. `progress` is told of each run of bytes read."""

    def __init__(self, path: Path, stack: ExitStack, progress: Callable[[int], None] | None = None) -> None:
        self.path, self.name, self._stack, self._progress = path, name_of(path), stack, progress
        self._tape: Tape | None = None
        self.later_keys: dict[str, Any] = {}
        """Each key that a pass found only beyond the first records of this file, with a record that has it."""

    def open(self, stack: ExitStack) -> Source:
        """The file from its start, to be closed with `stack`."""
        raw = self._raw(stack)
        # In a browser every read of the underlying file is slow, however short.
        buffered = stack.enter_context(io.BufferedReader(raw, 1 << 20))
        stream: IO[bytes] = buffered
        stem, suffix = os.path.splitext(os.fspath(self.path).lower())
        with parsing(self.name, "file"):
            if module := compression_of(buffered.peek(MAGIC_BYTES)):
                stream = stack.enter_context(unpacked(buffered, require(module, self.name, f"pip install {module}")))
                suffix = os.path.splitext(stem)[1] or suffix
            start = stream.read(1 << 16)
        if not start:
            raise InputError("the file is empty", "Check that the predictions were saved.", self.name)
        return Source(self.name, suffix, stream, stack, start, stream is buffered and raw.seekable(), start)

    def _raw(self, stack: ExitStack) -> io.RawIOBase:
        if self._tape is None:
            piped = os.fspath(self.path) == "-"
            try:
                file = _Counted(sys.stdin.fileno() if piped else os.fspath(self.path), closefd=not piped)
            except IsADirectoryError:
                raise InputError("this is a folder", "Name the files in it, such as folder/*.csv.", self.name) from None
            except (OSError, ValueError) as error:
                raise InputError(getattr(error, "strerror", None) or str(error), "Check the path.", self.name) from None
            file.progress = self._progress
            if file.seekable() and not piped:
                return stack.enter_context(file)
            self._tape = Tape(self._stack.enter_context(file), temporary_file(self._stack), self.name)
            # A pipe may bring its first bytes one by one. Once recorded, they come together.
            io.BufferedReader(self._tape.rewound()).read(MAGIC_BYTES)
        return self._tape.rewound()


class _Counted(io.FileIO):
    """A file that reports how much is read from it."""

    progress: Callable[[int], None] | None = None

    def readinto(self, buffer: Any) -> int | None:
        size = super().readinto(buffer)
        if self.progress:
            self.progress(size or 0)
        return size


def temporary_file(stack: ExitStack) -> IO[bytes]:
    """A nameless file that stays in memory while it is small."""
    import tempfile  # noqa: PLC0415

    return stack.enter_context(tempfile.SpooledTemporaryFile(16 << 20))
