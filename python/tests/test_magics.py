import re

import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

from warpbook.magics import for_the_picture, without_show

GUARD = "kernels/basics/02_guard.cu"
UNGUARDED = """__global__ void add(const float* a, const float* b, float* c, int n)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    c[i] = a[i] + b[i];
}
"""
GUARDED = UNGUARDED.replace("    c[i]", "    if (i < n) c[i]")


@pytest.fixture
def shell(workbook):
    shell = InteractiveShell.instance()
    shell.extension_manager.reload_extension("warpbook")
    return shell


@pytest.fixture
def cell(shell, capsys):
    """Runs a cell magic, and gives its output without colours."""

    def run(magic, line, body):
        shell.run_cell_magic(magic, line, body)
        return re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out)

    return run


def test_a_finding_has_the_cells_line_number_and_a_mended_cell_passes(cell, workbook):
    assert f"{GUARD}:5:" in cell("check", "basics/guard", UNGUARDED)
    assert "1 of 2 stages pass" in cell("check", "guard --seed 7", GUARDED)
    assert (workbook / GUARD).read_text().endswith(GUARDED)
    assert not (workbook / ".warpbook/backups").exists()


def test_work_that_no_cell_wrote_is_kept(cell, workbook):
    cell("check", "guard", GUARDED)
    (workbook / GUARD).write_bytes(b"// caf\xe9, from an editor")
    copy = ".warpbook/backups/basics/02_guard.cu.1"
    assert copy in cell("check", "guard", GUARDED)
    assert (workbook / copy).read_bytes() == b"// caf\xe9, from an editor"


def test_stage_makes_a_cell_that_holds_the_file(shell, cell):
    cell("check", "guard", GUARDED)
    shell.run_line_magic("stage", "guard")
    assert shell.rl_next_input == "%%check guard\n" + GUARDED.rstrip()


def test_a_program_gets_its_macros_headers_and_arguments_as_text(cell, workbook):
    (workbook / "mine.h").write_text("#include <cstdio>")
    body = '#include "mine.h"\nint main(int, char** v) { printf("%d|%s|%s\\n", N, v[1], v[2]); }'
    output = cell("program", "-D N=3 -- 'a; b' --show", body)
    assert "3|a; b|--show" in output
    assert "pass on the simulator" in output


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "name the stage first"),
        ("basics/gaurd", "Did you mean `guard`?"),
        ("basics", "name one stage"),
        ("matmul/naive", "not in this workbook"),
        ("'guard", "No closing quotation"),
    ],
)
def test_a_wrong_call_names_its_cause_and_writes_nothing(cell, workbook, line, words):
    stub = (workbook / GUARD).read_text()
    with pytest.raises(UsageError, match=re.escape(words)):
        cell("check", line, GUARDED)
    assert (workbook / GUARD).read_text() == stub


def test_the_picture_is_of_the_same_run():
    words, wanted = without_show(["--explain", "-D", "N", "--show", "--seed=3", "--device", "sim"])
    assert wanted
    assert for_the_picture([*words, "--", "x"]) == ["-D", "N", "--seed=3", "--", "x"]
