"""The page that `python -m harness --help` prints."""

import ast
from pathlib import Path

from harness import commands
from harness.search_path import options

_PAGE = """\
usage: python -m harness [-m] [+experiment=NAME] [command=NAME] [KEY=VALUE ...]

Fits an experiment's members, blends them and writes a checked submission. No fit is computed twice.

Examples
  python -m harness +experiment=heavy_stack                      on simulated data if there is no other
  python -m harness +experiment=auto data.dir=DIR competition.metric=log_loss time_budget=600
  python -m harness +experiment=heavy_stack only=xgb_core 'folds.run=[0]'
  python -m harness -m +experiment=heavy_stack members.xgb_core.model.max_depth=6,8

Experiments
  {experiments}

Commands
{commands}

Common settings
  data.dir=DIR          the competition's files; else data/<slug>, else Kaggle's mount
  effort=LEVEL          quick, standard or max
  only=NAME             these members alone: a name, a pattern or a [list]
  time_budget=SECONDS   submit by then, from the members that finished
  keep_models=true      keep the fitted models, for command=predict
  device=DEVICE         auto, cpu or cuda
  cache.dir=DIR         the store (.harness)
  output.dir=DIR        the results (submissions/<competition>/<experiment>-<key>)
  executor.threads=N    the cores to use (all)
  executor=dask executor.address=tcp://HOST:PORT

Overrides
  KEY=VALUE changes a setting, +KEY=VALUE adds one and ~KEY removes one. Lists are written [a,b].

Options
  -m, --multirun        sweep: a job for each combination of comma-separated values
  --cfg job --resolve   print the whole config and stop
  --hydra-help          Hydra's other options
  HYDRA_FULL_ERROR=1    in the environment, shows the traceback behind an error"""


def help_page() -> str:
    paths = sorted(path for path in Path(commands.__file__).parent.glob("*.py") if not path.stem.startswith("_"))
    lines = [f"  {path.stem:<10}{_purpose(path)}" for path in paths]
    return _PAGE.format(experiments=", ".join(options("experiment")), commands="\n".join(lines))


def _purpose(path: Path) -> str:
    """A command's docstring starts with `command=name`: and one sentence."""
    first_line = (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")[0]
    return first_line.partition(": ")[2].partition(". ")[0].removesuffix(".").replace("`", "")
