"""`wikirecs lake unname`"""

from data_lake import runs
from data_lake.lake import Lake
from flows.cli.options import LAKE, LakeOptions


def command(name: str, /, *, options: LakeOptions = LAKE) -> None:
    runs.remove_name(Lake.open(options.lake_path, create=False), name)
