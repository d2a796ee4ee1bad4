"""The `[catalogue]` settings."""

from pydantic import Field

from wikirecs.io.settings import TableSettings


class CatalogueSettings(TableSettings):
    """Where pages' links, categories and text come from, besides an export given as the edits."""

    pages: list[str] = Field([], description="XML exports, or tables of items, or folders of them.")
    texts: int = Field(
        0, ge=0,
        description="A crawl reads the text of this many revisions, taking each editor's latest in "
        "turn, and of the revisions just before them.",
    )  # fmt: skip
    use: bool = Field(True, description="Use a catalogue where there is one.")
    columns: dict[str, str] = Field(
        {},
        description="The table's names for `id`, `title`, `categories`, `text` and `date`, as in "
        '`{id = "Code"}`. For a file with no header, their positions.',
    )

    @property
    def n_texts(self) -> int:
        """The number of revisions whose text a crawl is to read."""
        return self.texts * self.use
