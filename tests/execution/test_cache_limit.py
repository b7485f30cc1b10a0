"""The cache keeps to its size, and drops what was used least recently."""

import subprocess
import sys

import pytest

import combinator as cb
from combinator.engine.caching.store import CHECKSUM_BYTES, Cache
from tests.execution.members import assert_same, mixed
from tests.samples import regress, values

X, y = values(80)
KILOBYTE = bytes(1000 - CHECKSUM_BYTES)
CHURN = """
import random, sys
from combinator.engine.caching.store import Cache
cache = Cache(sys.argv[1], 10e-6)
print(flush=True)
sys.stdin.read()
for number in random.Random(sys.argv[2]).choices(range(30), k=300):
    key, content = f"{number:064x}", bytes([number]) * 968
    assert cache.read(key) in (None, content)
    cache.write(key, content)
"""


def size_of(folder):
    return sum(entry.stat().st_size for entry in folder.iterdir())


def test_the_least_recently_used_go_and_other_files_stay(tmp_path):
    (tmp_path / "my own.fit").write_bytes(bytes(10_000))
    cache = Cache(tmp_path, 3.5e-6)
    a, b, c, d, e = (letter * 64 for letter in "abcde")
    for key in (a, b, c):
        cache.write(key, KILOBYTE)
    assert Cache(tmp_path).read(a) == KILOBYTE
    for key in (d, e):
        cache.write(key, KILOBYTE)
    assert {entry.stem for entry in tmp_path.iterdir()} == {a, d, e, "my own"}


def test_processes_evict_beside_each_other(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", CHURN, tmp_path, s], **pipes) for s in "ab"]
    for writer in writers:
        writer.stdout.readline()
        writer.stdout.close()
    for writer in writers:
        writer.stdin.close()  # they start together
    assert [writer.wait() for writer in writers] == [0, 0]
    assert 5_000 < size_of(tmp_path) <= 10_000


def test_a_fit_that_outgrows_the_limit_keeps_its_numbers(tmp_path):
    model = cb.Regressor(mixed(), random_state=0, cache=tmp_path, cache_limit=None).fit(X, y)
    limit = size_of(tmp_path) / 2
    for _ in range(2):
        model.set_params(cache_limit=limit / 1e9).fit(X, y)
        assert 0 < size_of(tmp_path) <= limit
        assert_same(model, regress(mixed(), X, y), X)


def test_an_entry_beyond_the_limit_is_not_kept(tmp_path):
    with pytest.warns(cb.CombinatorWarning, match="larger than cache_limit"):
        cb.Regressor("linear", random_state=0, cache=tmp_path, cache_limit=1e-9).fit(X, y)
    assert size_of(tmp_path) == 0


@pytest.mark.parametrize("bad", [0, -1, "5 GB", True, float("nan")])
def test_a_bad_limit_is_refused(bad, tmp_path):
    with pytest.raises(cb.SpecError, match="cache_limit"):
        cb.Regressor("linear", random_state=0, cache=tmp_path, cache_limit=bad).fit(X, y)


@pytest.mark.parametrize("limit", [None, 0.5, 10.0])
def test_the_limit_in_a_spec(limit, tmp_path):
    (tmp_path / "spec.toml").write_text(cb.to_toml(cb.Classifier(cache_limit=limit)))
    assert cb.from_toml(tmp_path / "spec.toml").cache_limit == limit
