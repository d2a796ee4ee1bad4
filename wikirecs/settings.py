"""The base of every settings class."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """Typed, immutable settings that reject unknown keys.

    A field's name, default and description feed the TOML file, `--set`, the Prefect run form and
    the reference docs.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
