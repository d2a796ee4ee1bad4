"""`wikirecs export model`"""

import shutil
from pathlib import Path
from uuid import uuid4

from flows.cli.options import RunOptions
from flows.cli.run_models import RunModels
from flows.cli.terminal import say, say_json
from flows.runtime.destination import check_destination
from flows.runtime.result import RunResult
from wikirecs.errors import InputError
from wikirecs.prediction import folder


def export_model(to: Path, models: str, force: bool, options: RunOptions) -> None:
    """Publish the models, and copy them into a folder that stands alone."""
    run = RunResult.find(options.lake_path, options.run)
    check_destination(to, run.lake.root, run.record.settings, folder=True)
    changed = folder.changed_files(to) if to.is_dir() and any(to.iterdir()) else []
    if changed and not force:
        raise InputError(f"{to / changed[0]} has been changed. Give another --to, or add --force.")
    if changed is None:  # Even --force removes no folder of other things.
        raise InputError(
            f"{to} holds files that are not an exported model's. Give --to a new folder."
        )
    published, target = RunModels.of(run, models).publication, to.resolve()
    draft, old = (target.with_name(f".{uuid4().hex[:8]}.{state}") for state in ("part", "old"))
    try:
        folder.write(draft, published.log.path, published.models, published.saved)
        if target.exists():
            target.rename(old)
        draft.rename(target)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    names, facts = [*published.models.contenders], published.log.facts
    if options.json:
        say_json(
            {"run": run.record.id, "folder": str(to), "models": names, "fitted_until": facts.until}
        )
    else:
        say(f"Wrote {to}: {', '.join(names)}, {facts.description}. Open it with wikirecs.load.")
