"""Model files: a NumPy archive of the rows, with the settings as JSON. See docs/formats.md."""

import io
import json
import zipfile
from os import PathLike
from pathlib import Path

import numpy as np

from kriglet.columns.column import Column
from kriglet.columns.schema import Schema
from kriglet.errors import InputError, KrigletError
from kriglet.regression.codec import decode, encode
from kriglet.regression.data import Data
from kriglet.regression.gp import GP
from kriglet.regression.posterior import Posterior
from kriglet.saving import write_atomically

FORMAT = 1
ARRAYS = "x", "y", "known", "rows"


def save(model: Posterior, path: str | PathLike[str]) -> None:
    data, path = model.data, Path(path)
    for name in (*data.schema.names, data.target.name):
        if not isinstance(name, str | int | float | tuple | np.generic):
            raise InputError(f"A file cannot hold the column name {name!r}. Rename it as text.")
    settings = {
        "format": FORMAT,
        "gp": encode(model.gp),
        "schema": encode(data.schema),
        "target": encode(data.target),
        "offered": data.offered,
        "solver": str(model.solver),
        "chosen": model.asked_solver is None,
    }
    arrays = {name: getattr(data, name) for name in ARRAYS}
    archive = io.BytesIO()
    np.savez(archive, settings=np.frombuffer(json.dumps(settings).encode(), np.uint8), **arrays)
    write_atomically(path, archive.getvalue())


def load(path: str | PathLike[str], *, gp: GP | None = None) -> Posterior:
    """A saved model. `gp=` supplies the code of your own kernel, basis or warp, if it has any."""
    try:
        with zipfile.ZipFile(path) as archive:
            # Nothing is compressed, so a file cannot unpack to more than its own size.
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError
        with np.load(path, allow_pickle=False) as stored:
            settings = json.loads(stored["settings"].tobytes())
            if settings["format"] > FORMAT:
                raise InputError(
                    f"{path} has format version {settings['format']}, and this kriglet reads up to "
                    f"version {FORMAT}. Upgrade kriglet."
                )
            x, y, known, rows = (stored[name] for name in ARRAYS)
        schema, target = decode(settings["schema"]), decode(settings["target"])
        if not (
            isinstance(schema, Schema)
            and isinstance(target, Column)
            and x.shape == (len(y), len(schema.columns))
            and y.shape == known.shape == rows.shape
        ):
            raise ValueError
        data = Data(schema, target, x, y, known, rows, int(settings["offered"]))
        model = Posterior.of(decode(settings["gp"], supplied=gp), data, settings["solver"])
        return Posterior(model.evidence, model.conditioned, None) if settings["chosen"] else model
    except KrigletError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except Exception as error:  # damage can surface as almost anything, from zipfile to LAPACK
        raise InputError(f"{path} is not a kriglet model file, or it is damaged.") from error
