"""The command line."""

import gc
import os
import sys
from collections.abc import Sequence

from omegaconf import open_dict

from harness.code.local import begin_run
from harness.commands import dispatch
from harness.composing import compose_config, to_settings
from harness.errors import HarnessError


def main(arguments: Sequence[str]) -> None:
    try:
        _run(arguments)
    except HarnessError as error:
        if os.environ.get("HYDRA_FULL_ERROR") == "1":
            raise
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: The machine ran out of memory. Every finished fit is kept.")
    except KeyboardInterrupt:
        print("Stopped. Every finished fit is kept.", file=sys.stderr)
        sys.exit(130)
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)


def _run(arguments: Sequence[str]) -> None:
    if not arguments or {"-h", "--help"} & set(arguments):
        from harness.help import help_page

        print(help_page())
        return
    # Hydra's own entry point composes the config twice, so a single run goes without it.
    if not any(argument.startswith(("-", "hydra.", "hydra/")) for argument in arguments):
        begin_run()
        config = compose_config(arguments, with_hydra=True)
        if getattr(config.hydra.mode, "name", None) != "MULTIRUN":
            with open_dict(config):
                del config["hydra"]
            dispatch(to_settings(config), {})
            return
    from harness.sweeps.launch import launch

    launch(arguments)


if __name__ == "__main__":
    # Searching the libraries' objects for cycles, again and again and once more at exit, is wasted time.
    gc.freeze()
    gc.set_threshold(50_000)
    main(sys.argv[1:])
    gc.freeze()
