"""`pathlens doctor`."""

import typer

import pathlens
from pathlens.cli.app import app


@app.command()
def doctor() -> None:
    """Check the GPU, OpenGL, OpenSlide and cached weights, with a fix for each problem."""
    broken = False
    for finding in pathlens.check_setup():
        print(f"{finding.topic + ':':<11}{finding.found}", flush=True)
        if finding.fix:
            print(f"{'':<11}{'Fix' if finding.serious else 'Advice'}: {finding.fix}")
        broken |= finding.serious
    raise typer.Exit(int(broken))
