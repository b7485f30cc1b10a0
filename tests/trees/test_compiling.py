"""Kernels are compiled once, with a notice, and again when a neighbouring module changes."""

import errno
import gc
import importlib.util
import inspect
import io
import os
import sys
from pathlib import Path

import pytest

from combinator import compiling
from combinator_trees.kernel_parts import _Unfinished

SOURCE = """
import combinator as cb

@cb.plugin.kernel
def shifted(number):
    return number + 1
"""


@pytest.fixture
def new_process(tmp_path, monkeypatch):
    """Imports the kernel as a new process would, with this stream as its stderr."""
    path = tmp_path / "shifting.py"
    path.write_text(SOURCE)

    def start(stderr):
        monkeypatch.setattr(sys, "stderr", stderr)
        monkeypatch.setattr(compiling._watcher, "given", False)
        compiling._digest.cache_clear()
        spec = importlib.util.spec_from_file_location("shifting", path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "shifting", module)
        spec.loader.exec_module(module)
        return module.shifted

    return start


def test_the_user_is_told_once_and_not_when_the_cache_serves(new_process):
    shifted = new_process(first := io.StringIO())
    assert (shifted(1), shifted(1.5)) == (2, 2.5)
    assert first.getvalue() == compiling.NOTICE + "\n"
    assert gc.isenabled()
    shifted = new_process(later := io.StringIO())
    assert shifted(1) == 2
    assert shifted.stats.cache_hits
    assert later.getvalue() == ""


def test_the_compiling_of_other_code_is_not_announced(new_process):
    new_process(terminal := io.StringIO())
    assert compiling.numba.njit(lambda: 3)() == 3
    assert terminal.getvalue() == ""


def test_a_change_beside_the_kernel_compiles_it_anew(new_process, tmp_path):
    (tmp_path / "callee.py").write_text("STEP = 1")
    new_process(io.StringIO())(1)
    (tmp_path / "callee.py").write_text("STEP = 2")
    shifted = new_process(io.StringIO())
    shifted(1)
    assert not shifted.stats.cache_hits


def test_numba_has_the_private_methods_that_the_parts_of_a_kernel_override():
    """Were they gone, the first fit would silently wait twice as long."""
    overridden = [name for name, value in vars(_Unfinished).items() if inspect.isfunction(value)]
    assert overridden
    assert [name for name in overridden if not hasattr(_Unfinished.__base__, name)] == []


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cache_that_was_cut_short_is_written_anew(new_process, suffix, kept):
    shifted = new_process(io.StringIO())
    shifted(1)
    [path] = Path(shifted.stats.cache_path).glob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert new_process(io.StringIO())(1) == 2
    shifted = new_process(io.StringIO())
    assert shifted(1) == 2
    assert shifted.stats.cache_hits


def refusing(code):
    def refuse(*arguments):
        raise OSError(code, os.strerror(code))

    return refuse


def test_a_full_disk_is_named_and_the_kernel_still_runs(new_process, monkeypatch):
    shifted = new_process(terminal := io.StringIO())
    monkeypatch.setattr(os, "replace", refusing(errno.ENOSPC))
    assert (shifted(1), shifted(1.5)) == (2, 2.5)
    assert terminal.getvalue().count(f"{shifted.stats.cache_path} (No space") == 1


def test_a_damaged_cache_that_cannot_be_removed_is_named(new_process, monkeypatch):
    new_process(io.StringIO())(1)
    shifted = new_process(io.StringIO())
    next(Path(shifted.stats.cache_path).glob("*.nbi")).write_bytes(b"")
    monkeypatch.setattr(Path, "unlink", refusing(errno.EACCES))
    with pytest.raises(OSError, match="Delete that folder") as caught:
        shifted(1)
    assert shifted.stats.cache_path in str(caught.value)
