"""Reading a small file as an import would."""

import pytest

from wikirecs.errors import InputError
from wikirecs.io import parquet
from wikirecs.sources.importing import import_file
from wikirecs.sources.settings import SourceSettings


def read(folder, content, name="log.csv", **settings):
    """The rows and facts of a file with this content."""
    path, to = folder / name, folder / "edits.parquet"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    facts = import_file(path, to, SourceSettings(**settings))
    return parquet.read_table(to).to_pylist(), facts.as_json()


def column(folder, content, name, **settings):
    return [row[name] for row in read(folder, content, **settings)[0]]


def refusal(folder, content, **settings):
    (folder / "edits.parquet").unlink(missing_ok=True)
    with pytest.raises(InputError, match=r"log\.csv") as error:
        read(folder, content, **settings)
    assert [path.name for path in folder.iterdir()] == ["log.csv"]
    return str(error.value)
