"""Model files: a NumPy archive of the rows, with the settings as JSON. See docs/formats.md."""

import io
import json
import zipfile
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from kriglet.arrays import Array
from kriglet.columns.column import LARGEST, NO_LABEL, Column
from kriglet.columns.schema import Schema
from kriglet.errors import InputError, KrigletError
from kriglet.kernels.settings import LEAST_SETTING, MOST_SETTING
from kriglet.regression.codec import decode, encode
from kriglet.regression.data import Data
from kriglet.regression.gp import GP
from kriglet.regression.posterior import Posterior
from kriglet.saving import write_atomically

FORMAT = 1
ARRAYS = "x", "y", "known", "rows", "originals"


def save(model: Posterior, path: str | PathLike[str]) -> None:
    data, path = model.data, Path(path)
    for name in (*data.schema.names, data.target.name):
        if not _plain(name):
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
    arrays = {name: array for name in ARRAYS if (array := getattr(data, name)) is not None}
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
            settings = json.loads(stored["settings"].tobytes(), parse_float=_moderate)
            if settings["format"] > FORMAT:
                raise InputError(
                    f"{path} has format version {settings['format']}, and this kriglet reads up to "
                    f"version {FORMAT}. Upgrade kriglet."
                )
            arrays = {name: stored[name] for name in ARRAYS if name in stored}
        schema, target = decode(settings["schema"]), decode(settings["target"])
        data = Data(schema, target, offered=int(settings["offered"]), **arrays)
        with np.errstate(all="ignore"):
            if not _sound(data):
                raise ValueError
            model = Posterior.of(decode(settings["gp"], supplied=gp), data, settings["solver"])
            if not _predicts(model):
                raise ValueError
        return replace(model, asked_solver=None) if settings["chosen"] else model
    except KrigletError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except Exception as error:  # damage can surface as almost anything, from zipfile to LAPACK
        raise InputError(f"{path} is not a kriglet model file, or it is damaged.") from error


def _moderate(text: str) -> float:
    if (value := float(text)) and not LEAST_SETTING < abs(value) < MOST_SETTING:
        raise ValueError
    return value


def _plain(value: object) -> bool:
    """Whether a name or a label is one that JSON holds."""
    if isinstance(value, tuple):
        return all(map(_plain, value))
    return isinstance(value, str | int | float | np.generic)


def _sound(data: Data) -> bool:
    """Whether these rows are such as `Data.read` could have made."""
    n, names = len(data.y), data.schema.names
    originals = np.arange(n) if data.originals is None else data.originals
    return (
        isinstance(data.schema, Schema)
        and data.x.shape == (n, len(set(names))) == (n, len(names))
        and all(array.shape == (n,) for array in (data.y, data.known, data.rows, originals))
        and all(map(_holds, (*data.schema.columns, data.target), (*data.x.T, data.y)))
        and _holds(Column("noise"), data.known)
        and bool((np.isfinite(data.y) & (data.known >= 0)).all())
        and data.rows.dtype.kind == originals.dtype.kind == "i"
        and bool((np.diff(data.rows, prepend=-1, append=data.offered) > 0).all())
        and np.array_equal(distinct := np.unique(originals), np.arange(len(distinct)))
    )


def _holds(column: Column, values: Array) -> bool:
    if not (
        isinstance(column, Column)
        and isinstance(column.levels, tuple)
        and isinstance(column.zone, str | None)
        and _plain((column.name, column.levels))
        and values.dtype == float
    ):
        return False
    if column.kind == "label":
        return bool(np.isin(values, np.arange(NO_LABEL, len(column.levels))).all())
    return column.kind in ("number", "date") and not (np.abs(values) > LARGEST).any()


def _predicts(model: Posterior) -> bool:
    """Settings that are absurd only together show in use, so one row goes all the way."""
    said = model.predict(model.schema.decode(model.x[:1]))
    values = said.mean, said.std, said.std_observed, *said.interval(observed=True)
    mean, variance, noise, _ = said.latent
    return bool(np.isfinite(mean**2 + variance + noise).all() and not np.isnan(values).any())
