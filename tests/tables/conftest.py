import pytest

from kriglet.tables.reading import read_table
from kriglet.tables.table import Reading


@pytest.fixture
def table_of(tmp_path):
    """Read a table from text or bytes, as if a user had saved it."""

    def read(content, wanted=(), name="runs.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, Reading(**options), wanted)

    return read


@pytest.fixture
def column_of(table_of):
    """A table whose column `x` holds these cells."""

    def read(cells, separator="\t", **options):
        lines = [f"n{separator}x", *(f'{n}{separator}"{cell}"' for n, cell in enumerate(cells))]
        return table_of("\n".join(lines), ["x"], **options)

    return read
