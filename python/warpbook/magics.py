"""The magics: each saves its cell, runs a command, and shows the outcome in place."""

from __future__ import annotations

import html
import shlex
import tempfile
from pathlib import Path

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, cell_magic, line_magic, magics_class
from IPython.display import display

from warpbook import tool

# Stands in a file where the magic stands in the cell, so that a finding's line number fits both.
FIRST_LINE = "// From a notebook's cell.\n"
PROGRAM = Path(".warpbook/cell.cu")
SHOW = "--show"
# The options of `check` and `run` that change what runs, and so matter to the picture too.
SHARED_OPTIONS = ("--seed", "-I", "-D", "-l", "--std", "-std")

# A frame keeps a page's style and script apart from the notebook's, and grows to fit the page.
FRAME = """<iframe title="Warpbook" srcdoc="{page}" style="width: 100%; height: 640px; border: 0"
onload="const page = this.contentDocument.documentElement;
new this.contentWindow.ResizeObserver(() => this.style.height = page.offsetHeight + 2 + 'px')
.observe(page)"></iframe>"""


@magics_class
class WarpbookMagics(Magics):
    def __init__(self, shell: InteractiveShell) -> None:
        super().__init__(shell)
        self.notebook = shell
        # What each stage's file held when a cell last wrote it.
        self.seen: dict[Path, bytes] = {}

    @cell_magic
    def check(self, line: str, cell: str) -> None:
        """%%check STAGE [--show] [OPTIONS]: saves the cell as the stage's file, and checks it."""
        words, wants_picture = without_show(split(line))
        if not words or words[0].startswith("-"):
            raise UsageError("name the stage first, as in `%%check basics/guard`")
        stage, *options = words
        path, text = file_of(stage), (FIRST_LINE + cell).encode()
        if not path.is_file() or path.read_bytes() not in (text, self.seen.get(path)):
            # This keeps a copy of a file that holds anyone's work, and says where.
            _, _, kept = tool.answer("reset", stage).partition("; ")
            if kept:
                print(f"This cell replaces the stage's file; {kept}")
        path.write_bytes(text)
        self.seen[path] = text
        if tool.relay("check", stage, *options) and wants_picture:
            draw(stage, *for_the_picture(options))

    @cell_magic
    def program(self, line: str, cell: str) -> None:
        """%%program [--show] [OPTIONS] [-- ARGS]: builds the cell as a program, and runs it."""
        words, wants_picture = without_show(split(line))
        PROGRAM.parent.mkdir(exist_ok=True)
        PROGRAM.write_text(FIRST_LINE + cell, encoding="utf-8")
        # Headers are found in the current folder, where %%writefile puts them.
        source = [str(PROGRAM), "-I", "."]
        if tool.relay("run", *source, *words) and wants_picture:
            draw(*source, *for_the_picture(words))

    @line_magic
    def show(self, line: str) -> None:
        """%show [STAGE|FILE] [OPTIONS]: draws which thread touches what."""
        draw(*split(line))

    @line_magic
    def lesson(self, line: str) -> None:
        """%lesson [STAGE|PAGE]: shows a lesson, or another page of the book."""
        embed(tool.answer("lesson", "--html", *split(line)))

    @line_magic
    def stage(self, line: str) -> None:
        """%stage STAGE: makes a new cell from the stage's file."""
        words = split(line)
        if len(words) != 1:
            raise UsageError("name one stage, as in `%stage basics/guard`")
        path = file_of(words[0])
        if not path.is_file():
            raise UsageError(f"{path} is missing; `%warpbook update` restores its stub")
        code = path.read_text(encoding="utf-8-sig", errors="replace").removeprefix(FIRST_LINE)
        self.notebook.set_next_input(f"%%check {shlex.join(words)}\n{code.rstrip()}")

    @line_magic
    def warpbook(self, line: str) -> None:
        """%warpbook COMMAND: runs any of Warpbook's commands but watch mode."""
        tool.relay(*(split(line) or ["--help"]))


def split(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError as error:
        raise UsageError(f"cannot read `{line}`: {error}") from None


def at_arguments(words: list[str]) -> tuple[list[str], list[str]]:
    """Warpbook's options, and the `--` with the program's own arguments after it."""
    end = words.index("--") if "--" in words else len(words)
    return words[:end], words[end:]


def without_show(words: list[str]) -> tuple[list[str], bool]:
    """The other words, and whether `--show` was among them."""
    options, arguments = at_arguments(words)
    return [word for word in options if word != SHOW] + arguments, SHOW in options


def for_the_picture(words: list[str]) -> list[str]:
    """Those of a check's or a run's words that `show` takes too."""
    options, arguments = at_arguments(words)
    kept = [
        word
        for before, word in zip(["", *options], options)
        if word.startswith(SHARED_OPTIONS) or before in SHARED_OPTIONS
    ]
    return kept + arguments


def file_of(stage: str) -> Path:
    return Path(tool.answer("file", stage).removesuffix("\n"))


def draw(*arguments: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "show.html")
        tool.answer("show", "--out", str(page), *arguments)
        embed(page.read_text(encoding="utf-8"))


def embed(page: str) -> None:
    display({"text/html": FRAME.format(page=html.escape(page))}, raw=True)
