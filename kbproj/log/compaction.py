"""Compressing the stream of a session that is not open. Offsets count uncompressed bytes, so checkpoints stay valid."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kbproj.base import files
from kbproj.base.errors import KbError
from kbproj.base.files import zstd
from kbproj.log.stream import Stream

OPEN_LOCK = "open"
"""A sidecar holds this lock for as long as it has the session open."""

_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 19,
    zstd.CompressionParameter.window_log: 25,
    zstd.CompressionParameter.enable_long_distance_matching: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}


@contextmanager
def if_closed(stream: Stream) -> Iterator[bool]:
    """Yield whether no process has the session open."""
    lock = stream.file_lock(OPEN_LOCK)
    with suppress(TimeoutError):
        lock.acquire(0)
    try:
        yield lock.is_locked
    finally:
        lock.release()


def _compress(source: Path, size: int) -> Path:
    target = source.with_name(f"{source.name}.zstd")
    compressor = zstd.ZstdCompressor(options=_OPTIONS)
    compressor.set_pledged_input_size(size)  # It lets readers learn the size from the frame's header.
    with open(source, "rb") as plain, files.replacing(target, private=True) as out:
        while chunk := plain.read(min(2**20, size - plain.tell())):
            out.write(compressor.compress(chunk))
        out.write(compressor.flush())
    with open(source, "rb") as plain, zstd.open(target) as packed:
        while chunk := packed.read(2**20):
            if chunk != plain.read(len(chunk)):
                raise KbError(f"{target} does not read back as it was written; the plain file was kept")
    return target


def compact(stream: Stream) -> tuple[int, int] | None:
    """Compress a stream without holding a writer up. Gives its size before and after, or None if it is open."""
    with if_closed(stream) as closed:
        if not closed:
            return None
        with stream.locked():
            if stream.tidy().compressed:
                return 0, 0
            segment = stream.writable()
        packed = _compress(segment.path, segment.size)
        with stream.locked():
            if stream.current() != segment or not packed.exists():
                packed.unlink(missing_ok=True)
                return None
            segment.path.unlink()
            return segment.size, packed.stat().st_size
