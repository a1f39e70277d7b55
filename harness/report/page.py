"""The report's template, with the helpers that it calls."""

from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path

import jinja2
from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, Template
from jinja2.bccache import Bucket

from harness.code.sources import source_of
from harness.report import formats, plots
from harness.store.keys import digest


class _BesideBytecode(FileSystemBytecodeCache):
    """Compiling takes longer than rendering. As with Python's own bytecode, a folder that is read-only goes without."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def page_template() -> Template:
    # Jinja's own key covers a template's text, but not the settings below or its own version.
    settings = digest(source_of(__name__).hex(), jinja2.__version__)
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
        bytecode_cache=_BesideBytecode(str(Path(cache_from_source(__file__)).parent), f"%s.{settings}.jinja"),
    )
    filters = formats.score, formats.signed, formats.percent, formats.duration
    environment.filters |= {each.__name__: each for each in filters}
    environment.tests["known"] = formats.known
    environment.globals |= {"axes": plots.axes, "axis": plots.Axis.over, "zip": zip}
    return environment.get_template("page.jinja")
