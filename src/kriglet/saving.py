"""Writing a file so that no failure leaves half of one."""

import os
import shutil
from pathlib import Path

from kriglet.errors import KrigletError


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves the old file whole."""
    target = path.resolve()
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise KrigletError(f"Cannot write {path}: it is read-only, or not a file.")
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        hint = " If it is open in a spreadsheet, close it." * isinstance(error, PermissionError)
        raise KrigletError(f"Cannot write {path}: {error.strerror}.{hint}") from None
    finally:
        if draft.exists():
            draft.unlink()
