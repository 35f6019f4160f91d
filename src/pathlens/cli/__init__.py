"""The `pathlens` command. Each command imports what it needs, so that `--help` is quick."""

import sys
import warnings

from pathlens.errors import explain


def main() -> None:
    """Run a command, and turn any failure into a message and an exit status of 1."""
    from pathlens.cli.commands import app

    # Libraries' notices of their own future are nothing that a user can act on.
    warnings.simplefilter("ignore", FutureWarning)
    try:
        app()
    except Exception as error:
        print(f"Error: {explain(error)}", file=sys.stderr)
        sys.exit(1)
