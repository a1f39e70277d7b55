"""The command line."""

import sys

import hydra
from omegaconf import DictConfig

from harness.commands import dispatch
from harness.composing import CONFIG_PACKAGE, prepare_hydra, to_settings
from harness.errors import HarnessError


@hydra.main(config_path=f"pkg://{CONFIG_PACKAGE}", config_name="config", version_base="1.3")
def main(config: DictConfig) -> None:
    try:
        dispatch(to_settings(config), {})
    except HarnessError as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        print("Stopped. Every finished fit is kept.", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    prepare_hydra()
    main()
