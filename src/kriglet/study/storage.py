"""A study in one SQLite file, which any number of processes may share.

Rows are only ever added: a change to a trial is a new row, and the last row of a number is that
trial. So catching up with other processes means reading past the last row seen.
"""

import glob
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from kriglet.errors import InputError, KrigletError
from kriglet.study.ledger import Ledger
from kriglet.study.plan import Plan
from kriglet.study.records import check_trial, plan_text, read_plan, read_trial, trial_text
from kriglet.study.trial import Trial

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"Krig")
# A writer waits its turn without limit, in spells short enough for Ctrl-C to get through.
TURN_SECONDS = 0.5
# Every other wait is for a single read or commit, so one this long means that the disk is gone.
STALL_SECONDS = 600
# What reading a row with the wrong contents can raise.
UNREADABLE = ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError

SCHEMA = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    """CREATE TABLE log (
        id INTEGER PRIMARY KEY, kind TEXT NOT NULL, body TEXT NOT NULL, checksum INTEGER NOT NULL
    )""",
)


class StoredLedger(Ledger):
    """A ledger whose every `writing()` block is one transaction, on disk when the block ends."""

    path: Path

    def __init__(self, path: str | os.PathLike[str], supplied: Mapping[str, Any]) -> None:
        super().__init__()
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"path is the name of a file, such as 'study.db', not {path!r}.")
        self.path = Path(path).expanduser().resolve()
        self._supplied = supplied
        self._last: tuple[int, int] | None = None  # the id and checksum of the last row read
        self._plan_text = b""
        self._db: sqlite3.Connection

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._lock:
            if self._last or self.path.exists():
                with self._connection() as db:
                    db.execute("BEGIN")
                    self._catch_up(db)
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._lock, self._connection() as db:
            _take_turn(db)
            self._catch_up(db)
            self._db = db
            try:
                yield
            finally:
                del self._db
            db.execute("COMMIT")

    def check(self, plan: Plan) -> None:
        plan_text(plan)

    def put(self, trials: Iterable[Trial]) -> None:
        self._append("trial", [trial_text(trial) for trial in trials])

    def put_plan(self, plan: Plan) -> None:
        text = plan_text(plan)
        if self._last is None:
            for statement in SCHEMA:
                self._db.execute(statement)
        if text.encode() != self._plan_text:
            self._append("plan", [text])

    @contextmanager
    def running(self) -> Iterator[str]:
        """Hold a lock on an empty file, which the system frees however this process ends.

        Unlike a process id, that means the same on another machine, in another container and
        after a restart. Unlike a heartbeat, it tells at once.
        """
        with super().running() as runner, ExitStack() as stack:
            beacon = self._beacon(runner)
            # Under the study's lock, or another process could clear it away before it is held.
            with self.writing():
                self._clear_dead_beacons()
                stack.callback(beacon.unlink, missing_ok=True)
                stack.enter_context(closing(_hold(beacon)))
            yield runner

    def _runs_elsewhere(self, runner: str) -> bool:
        return _is_held(self._beacon(runner))

    def _beacon(self, runner: str) -> Path:
        return self.path.parent / f"{self.path.name}-run-{runner}"

    def _clear_dead_beacons(self) -> None:
        for beacon in self.path.parent.glob(glob.escape(self._beacon("").name) + "[0-9a-f]" * 32):
            if not _is_held(beacon):
                with suppress(OSError):
                    beacon.unlink()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """A connection for one transaction, which leaves nothing to go wrong in threads or forks.

        The journal stays SQLite's default: unlike WAL, it keeps all that is committed in the file.
        """
        mode = "rw" if self._last else "rwc"
        try:
            with closing(_connect(self.path, mode, STALL_SECONDS)) as db:
                yield db
        except sqlite3.Error as error:
            raise self._explain(error) from error
        except UnicodeDecodeError as error:  # from SQLite quoting the damage in its message
            raise self._damaged("its schema cannot be read") from error

    def _append(self, kind: str, bodies: list[str]) -> None:
        self._db.executemany(
            "INSERT INTO log (kind, body, checksum) VALUES (?, ?, ?)",
            ((kind, body, zlib.crc32(body.encode())) for body in bodies),
        )

    def _catch_up(self, db: sqlite3.Connection) -> None:
        if self._last is None and not self._holds_a_study(db):
            return
        rows = db.execute(
            "SELECT id, checksum, kind, CAST(body AS BLOB) FROM log WHERE id >= ? ORDER BY id",
            self._last[:1] if self._last else [0],
        ).fetchall()
        if self._last and (not rows or rows.pop(0)[:2] != self._last):
            raise KrigletError(f"{self.path} was replaced while in use. Open it again.")
        try:
            self._read(rows)
        except KrigletError:
            raise
        except UNREADABLE as error:
            raise self._damaged(str(error)) from error
        self._expire()

    def _read(self, rows: list[tuple[int, int, str, bytes]]) -> None:
        trials, text, count = [], self._plan_text, len(self.trials)
        for expected, (row, checksum, kind, body) in enumerate(
            rows, self._last[0] + 1 if self._last else 1
        ):
            if row != expected or checksum != zlib.crc32(body) or kind not in ("plan", "trial"):
                raise ValueError(f"row {expected} is missing or altered")
            if kind == "plan":
                text = body
                continue
            trials.append(read_trial(body))
            if trials[-1].number not in range(count + 1):
                raise ValueError(f"row {row} is out of order")
            count = max(count, trials[-1].number + 1)
        if not text:
            raise ValueError("it has no plan")
        plan = self.plan if text == self._plan_text else read_plan(text, self._supplied)
        latest = {trial.number: trial for trial in trials}.values()
        for trial in latest:
            check_trial(plan, trial)
        self.plan, self._plan_text = plan, text
        self._apply(latest)
        self._last = rows[-1][:2] if rows else self._last

    def _holds_a_study(self, db: sqlite3.Connection) -> bool:
        """Whether there is a study to read. Anything but that or an empty file is refused."""
        application, version = (
            db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version")
        )
        if self.path.stat().st_size == 0:
            return False
        if application != APPLICATION_ID:
            raise self._foreign()
        if version != FORMAT_VERSION:
            raise KrigletError(
                f"{self.path} has format version {version}, and this kriglet reads version "
                f"{FORMAT_VERSION}. Upgrade kriglet to open it."
            )
        if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise self._damaged("its pages are inconsistent")
        return True

    def _explain(self, error: sqlite3.Error) -> KrigletError:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_NOTADB:
                return self._foreign()
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_ERROR:
                return self._damaged(str(error))
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                advice = "The disk may be full. The study is whole, without this change: make room"
            case _:
                advice = "Check that the file and its folder exist and can be written to"
        return KrigletError(f"Cannot use {self.path}: {error}. {advice}, then try again.")

    def _foreign(self) -> KrigletError:
        return KrigletError(f"{self.path} is not a kriglet study. Choose another path.")

    def _damaged(self, sign: str) -> KrigletError:
        return KrigletError(f"{self.path} is damaged: {sign}. Restore it from a copy.")


def _connect(path: Path, mode: str, timeout: float) -> sqlite3.Connection:
    uri = f"{path.as_uri()}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=timeout, isolation_level=None)


def _is_busy(error: sqlite3.Error) -> bool:
    return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY


def _take_turn(db: sqlite3.Connection) -> None:
    # IMMEDIATE, because two readers that both go on to write cannot wait for each other.
    db.execute(f"PRAGMA busy_timeout = {TURN_SECONDS * 1000:.0f}")
    while not db.in_transaction:
        try:
            db.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError as error:
            if not _is_busy(error):
                raise
    db.execute(f"PRAGMA busy_timeout = {STALL_SECONDS * 1000}")


def _hold(beacon: Path) -> sqlite3.Connection:
    db = _connect(beacon, "rwc", STALL_SECONDS)
    db.execute("PRAGMA journal_mode = OFF")
    db.execute("BEGIN EXCLUSIVE")
    return db


def _is_held(beacon: Path) -> bool:
    try:
        with closing(_connect(beacon, "ro", 0)) as db:
            db.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return _is_busy(error)
    return False
