"""The first line of a DSH session log."""

import msgspec

from kbproj.events.lines import BadLine, decode, loads

NEWEST_FORMAT = 4


class Header(msgspec.Struct, frozen=True, rename="camel"):
    version: int
    id: str
    created_at: int = 0
    cwd: str | None = None
    parent_session: str | None = None
    origin: str | None = None
    seed_length: int | None = None


def read_header(raw: bytes) -> Header:
    """The header in a line, or `BadLine` with the reason why it is none."""
    try:
        fields = loads(raw)
    except BadLine:
        fields = None
    match fields:
        case {"type": "session", "version": int(version)} if not 0 <= version <= NEWEST_FORMAT:
            raise BadLine(f"log format {version} is not one that this kbproj reads (0 to {NEWEST_FORMAT}); upgrade it")
        case {"type": "session", "id": str(session)} if session:
            return decode(msgspec.json.Decoder(Header).decode, raw)
    raise BadLine("not a DSH session log: it does not start with a session header")
