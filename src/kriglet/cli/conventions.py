"""What a model's table meant by its cells. `fit` keeps this in the model's file, for `predict`."""

import io
import json
import zipfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from kriglet.cli.options import Sheet
from kriglet.cli.params import assignment, assignments
from kriglet.errors import InputError
from kriglet.saving import write_atomically
from kriglet.tables.spelling import among
from kriglet.tables.units import Unit

MEMBER = "conventions.json"


@dataclass(frozen=True)
class Conventions:
    blank: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    units: dict[str, Unit] = field(default_factory=dict)

    @classmethod
    def of(cls, model_file: Path) -> "Conventions":
        """A model that was saved from Python has none."""
        with zipfile.ZipFile(model_file) as archive:
            if MEMBER not in archive.namelist():
                return cls()
            try:
                kept = json.loads(archive.read(MEMBER))
                return cls(
                    {name: str(text) for name, text in kept["blank"].items()},
                    [str(text) for text in kept["missing"]],
                    {name: Unit(str(a), float(b)) for name, (a, b) in kept["units"].items()},
                )
            except (zipfile.BadZipFile, ValueError, LookupError, TypeError, AttributeError):
                raise InputError(f"{model_file} is damaged. Fit the model again.") from None

    def add_to(self, model_file: Path) -> None:
        content = io.BytesIO(model_file.read_bytes())
        with zipfile.ZipFile(content, "a") as archive:
            archive.writestr(zipfile.ZipInfo(MEMBER), json.dumps(asdict(self)))
        write_atomically(model_file, content.getvalue())

    def applied(self, flags: Sheet) -> Sheet:
        """`--blank` overrides what is kept for its column, and `--missing` adds to it."""
        own = assignments("--blank", flags.blank)
        blank = self.blank | {among(name, self.blank): text for name, text in own.items()}
        return replace(
            flags,
            blank=[assignment(*pair) for pair in blank.items()],
            missing=[*self.missing, *(flags.missing or ())],
        )
