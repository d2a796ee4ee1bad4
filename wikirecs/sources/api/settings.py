"""Which wiki to crawl, whose edits to read, and how fast."""

from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from wikirecs.errors import InputError
from wikirecs.settings import Settings


class CrawlSettings(Settings):
    """The crawl settings: which wiki, which editors and days, and the rate limit."""

    wiki: str = Field(
        "", description="The wiki to crawl: a host such as en.wikipedia.org, or its api.php's URL."
    )
    contact: str = Field(
        "", description="Your email address or web page, which the wiki's operators ask for."
    )
    sample_edits: int = Field(
        1_000_000, ge=0, description="How many recent article edits to sample editors from."
    )
    sample_from: Literal["before_dev", "latest"] = Field(
        "before_dev",
        description="Sample the changes just before dev starts, or the latest ones. The latest "
        "fill training with editors who are known to come back.",
    )
    editors: list[str] = Field([], description="Names of editors to add to the sample.")
    days: int = Field(365, ge=3, le=36_500, description="Days of history to read for each editor.")
    period_days: int = Field(
        7, ge=1, le=14, description="Dev and test are the last two spans of this many whole days."
    )
    minutes: float = Field(
        0,
        ge=0,
        description="Read fewer editors and texts, to end in about this time. 0 is no limit.",
    )
    requests_per_minute: int = Field(
        180,
        ge=1,
        description="The rate limit. Wikimedia allows 200, and 2,000 to an established account "
        "whose OAuth token is in the environment variable WIKIRECS_TOKEN.",
    )

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        if self.days <= 2 * self.period_days:
            raise ValueError("days must exceed twice period_days, or nothing is left for training")
        if not self.sample_edits and not self.editors:
            raise ValueError("with sample_edits = 0, name the editors to read in editors")
        return self

    @property
    def api_url(self) -> str:
        """The normalised URL of the wiki's api.php.

        >>> CrawlSettings(wiki="https://EN.wikipedia.org/wiki/Main_Page").api_url
        'https://en.wikipedia.org/w/api.php'
        >>> CrawlSettings(wiki="muppet.fandom.com/api.php").api_url
        'https://muppet.fandom.com/api.php'
        """
        wiki = self.wiki.strip()
        try:
            url = urlsplit(wiki if "://" in wiki else f"https://{wiki}")
            valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            valid = False
        if not valid or "@" in url.netloc or " " in url.netloc:
            raise InputError(
                "Give --wiki a host such as en.wikipedia.org, or the URL of a wiki's api.php, "
                "with no name or password in it."
            )
        path = url.path if url.path.endswith("/api.php") else "/w/api.php"
        return f"{url.scheme}://{url.netloc.lower()}{path}"
