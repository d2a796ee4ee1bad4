"""`wikirecs demo`"""

from flows.cli.options import LAKE, LakeOptions
from flows.cli.start import start
from flows.pipeline import run_stages
from flows.runtime.plan import plan_for
from pipeline_config.experiment import Experiment

SETTINGS = Experiment(simulate=True)


def command(*, options: LakeOptions = LAKE) -> int:
    return start(plan_for("demo", SETTINGS, options.lake), run_stages, options)
