"""Warpbook in a notebook. `%load_ext warpbook` adds the magics."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


def load_ipython_extension(shell: InteractiveShell) -> None:
    # Imported here, since the wheel does not need IPython.
    from warpbook.magics import WarpbookMagics

    shell.register_magics(WarpbookMagics)
