"""The `pathlens` command. Each command imports what it needs, so that `--help` is quick."""

import gc
import sys
import warnings

from pathlens.errors import explain


def main() -> None:
    """Run a command, and turn any failure into a message and an exit status of 1."""
    from pathlens.cli.commands import app

    # Libraries' notices of their own future are nothing that a user can act on.
    warnings.simplefilter("ignore", FutureWarning)
    gc.set_threshold(50_000)  # importing torch makes millions of objects, none of them garbage
    try:
        app()
    except Exception as error:
        print(f"Error: {explain(error)}", file=sys.stderr)
        sys.exit(1)
    finally:
        gc.freeze()  # nor is there any point in searching them at exit
