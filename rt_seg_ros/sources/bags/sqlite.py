"""A ROS 2 bag's SQLite file, with what its write-ahead log holds. Neither is written to."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import apsw

from rt_seg_ros.sources.bags.messages import Topic
from rt_seg_ros.sources.bags.part import DamageError, Entry, Part

_MOST_ERRORS = 20_000  # rows in a row, after which the rest of the table is given up
_SMALLEST_PAGE = 512


class SqlitePart(Part):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        try:
            self._database = _connect(path)
            self._list_topics()
        except (apsw.Error, UnicodeError) as error:
            raise DamageError(str(error)) from error
        self._list_messages()

    def read(self, entry: Entry) -> bytes:
        try:
            with self._database.blob_open("main", "messages", "data", entry.place, False) as blob:
                return blob.read()
        except apsw.Error as error:
            raise DamageError("it is cut off or overwritten") from error

    def close(self) -> None:
        self._database.close(True)

    def _list_topics(self) -> None:
        query, definitions = self._database.execute, {}
        with suppress(apsw.Error):  # Humble stores none
            columns = "topic_type, CAST(encoded_message_definition AS BLOB)"
            definitions = dict(query(f"SELECT {columns} FROM message_definitions").fetchall())
        for key, *texts in query("SELECT id, name, type, serialization_format FROM topics"):
            name, kind, encoding = map(str, texts)
            self.topics[key] = Topic.of(name, kind, encoding, definitions.get(kind) or b"")

    def _list_messages(self) -> None:
        """After a lost page, it carries on from the next row that can be reached."""
        query = "SELECT rowid, topic_id, timestamp FROM messages WHERE rowid > ? ORDER BY rowid"
        row, errors = -1, 0
        while errors < _MOST_ERRORS:
            try:
                for found, topic_id, time in self._database.execute(query, (row,)):
                    if found > row and isinstance(time, int):
                        row, errors = found, 0
                        self._add(topic_id, time, row)
                return
            except apsw.Error:
                self.damage = "is damaged or cut off"
                row, errors = row + 1, errors + 1


def _connect(path: Path) -> Any:
    real = path.resolve()
    log = real.with_name(f"{real.name}-wal")
    has_log = log.exists() and log.stat().st_size > 0
    with real.open("rb") as file:
        page_size = int.from_bytes(file.read(18)[16:], "big")
    page_size = 65536 if page_size == 1 else max(page_size, _SMALLEST_PAGE)
    database = apsw.Connection(
        real.as_uri() + ("" if has_log else "?immutable=1"),
        flags=apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI,
        vfs=_WHOLE_PAGES.name if real.stat().st_size % page_size else "unix-none",
    )
    database.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
    database.execute("PRAGMA locking_mode = EXCLUSIVE")  # keeps the log's index in memory
    database.execute("PRAGMA writable_schema = ON")  # opens a file that is shorter than it says
    return database


class _WholePages(apsw.VFS):
    """Hides a last page that is cut short. SQLite would fill it, and so a frame, with zeros."""

    name = "whole-pages"

    def xOpen(self, name: Any, flags: Any) -> Any:
        is_database = flags[0] & apsw.SQLITE_OPEN_MAIN_DB
        return (_WholePagesFile if is_database else apsw.VFSFile)("unix-none", name, flags)


class _WholePagesFile(apsw.VFSFile):
    def xRead(self, amount: int, offset: int) -> bytes:
        if len(data := super().xRead(amount, offset)) < amount:
            raise apsw.CorruptError("a page is cut short")
        return data


_WHOLE_PAGES = _WholePages(_WholePages.name, "unix-none")
