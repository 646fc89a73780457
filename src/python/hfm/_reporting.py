"""Where the library's notes, warnings and progress go. The native module calls these functions."""

import logging
import sys
import warnings
from typing import Any

logger = logging.getLogger("hfm")


def note(line: str) -> None:
    logger.info("%s", line)


def warn(line: str) -> None:
    warnings.warn(line, UserWarning, stacklevel=4)


def progress_bar(title: str, total: int, done: int) -> Any:
    from tqdm import tqdm  # Only work that lasts a second needs it.

    in_notebook = "ipykernel" in sys.modules
    return tqdm(desc=title, total=total, initial=done, leave=False, disable=False if in_notebook else None)


def advance(bar: Any, done: int) -> None:
    bar.update(done - bar.n)
