"""The tests run the `warpbook` that is on the PATH, with no GPU."""

import subprocess

import pytest


@pytest.fixture
def workbook(tmp_path, monkeypatch):
    """A handout of two stages, with its notebook."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    folder = tmp_path / "week 1"
    options = ["--chapters", "basics/elements,basics/guard", "--notebooks"]
    subprocess.run(["warpbook", "init", folder, *options], check=True, capture_output=True)
    monkeypatch.chdir(folder)
    return folder
