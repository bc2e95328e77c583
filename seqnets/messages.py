"""How the package speaks to its user."""

import sys


class UserError(Exception):
    """Something that the user can put right. The command line shows it with no traceback."""


class UnavailableError(UserError):
    """A catalogue's data set is neither on disk nor reachable."""


class DivergedError(UserError):
    """Training ended because its numbers stopped being finite."""


def notify(text: str) -> None:
    """Progress and notices go to standard error, which leaves standard output to results."""
    print(text, file=sys.stderr, flush=True)
