"""Rendering the Jinja templates, with autoescaping."""

from pathlib import Path
from typing import Any

from wikirecs.scoring import wording
from wikirecs.scoring.results import select


def fill(template: str, **values: Any) -> str:
    """Render the template of this file name with `values`."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters |= {
        "number": wording.number,
        "interval": wording.interval,
        "label": wording.label,
        "where": select,
        "count": "{:,}".format,
        "percent": wording.percent,
    }
    return environment.get_template(template).render(values)
