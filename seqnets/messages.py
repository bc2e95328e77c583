"""How the package speaks to its user."""

import importlib
import sys
from typing import Any


class UserError(Exception):
    """Something that the user can put right. The command line shows it with no traceback."""


class UnavailableError(UserError):
    """A catalogue's data set is neither on disk nor reachable."""


class DivergedError(UserError):
    """Training ended because its numbers stopped being finite."""


def notify(text: str) -> None:
    """Progress and notices go to standard error, which leaves standard output to results."""
    print(text, file=sys.stderr, flush=True)


def require(module: str, extra: str, purpose: str) -> Any:
    """A library that only an extra installs, or an error that gives the command."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UserError(
            f'{purpose} needs an extra. In the seqnets folder: pip install ".[{extra}]"'
        ) from error
