"""The command line. Flags are made when `main` runs, so importing an experiment defines none."""

from seqnets.cli.command import main

__all__ = ["main"]
