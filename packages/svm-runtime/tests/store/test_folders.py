"""Stored machine code: who shares it, and what happens when the folder misbehaves."""

import gzip
import os
import re
from concurrent.futures import ThreadPoolExecutor

import numba
import pytest
from numba.core import event
from svm_runtime.store import folders

SOURCE = """
from svm_runtime import compiled

@compiled
def double(x):
    return 2 * x
"""


def count_compilations(function):
    with event.install_recorder("numba:compile") as recorder:
        assert function(21) == 42
    return len(recorder.buffer) // 2


def entries(folder):
    return sorted(folder.glob("*/*/*"))


def test_another_environment_compiles_nothing(empty_store, install):
    assert count_compilations(install(sample=SOURCE).double) == 1
    assert count_compilations(install(sample=SOURCE).double) == 0
    (entry,) = entries(empty_store)
    assert b"environment-0" not in gzip.decompress(entry.read_bytes())


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:500] + bytes([content[500] ^ 1]) + content[501:],
        lambda _: gzip.compress(b"not a pickle"),
    ],
    ids=["emptied", "truncated", "one bit", "foreign"],
)
def test_a_damaged_entry_is_replaced(empty_store, install, damage):
    install(sample=SOURCE).double(1)
    (entry,) = entries(empty_store)
    entry.write_bytes(damage(entry.read_bytes()))
    assert count_compilations(install(sample=SOURCE).double) == 1
    assert count_compilations(install(sample=SOURCE).double) == 0


def test_a_folder_that_cannot_be_made_costs_a_compilation(empty_store, install):
    empty_store.parent.write_text("a file is in the way")
    for _ in range(2):
        assert count_compilations(install(sample=SOURCE).double) == 1


def test_the_wheel_serves_without_a_users_folder(empty_store, install, tmp_path, monkeypatch):
    install(sample=SOURCE).double(1)
    wheel = empty_store.rename(tmp_path / "wheel")
    monkeypatch.setattr(folders, "wheel_folder", lambda: wheel)
    assert count_compilations(install(sample=SOURCE).double) == 0
    assert not empty_store.exists()


@pytest.mark.parametrize(
    ("holds", "notice"),
    [
        ("cpython-39-numba0.1/x86-64-v3", "built for cpython-39-numba0.1, not .*numba"),
        (f"{folders.versions()}/z80", "has code for z80, and this CPU is"),
        (folders.place(""), "has no sound code for double"),
    ],
    ids=["versions", "CPU", "sources"],
)
def test_a_wheel_that_does_not_match_is_explained_once(
    empty_store, install, tmp_path, monkeypatch, holds, notice
):
    (tmp_path / "wheel" / holds).mkdir(parents=True)
    monkeypatch.setattr(folders, "wheel_folder", lambda: tmp_path / "wheel")
    monkeypatch.setattr(folders, "_missing_from_wheel", [])
    monkeypatch.setattr(folders, "_notices_given", set())
    assert count_compilations(install(sample=SOURCE).double) == 1
    assert re.search(notice, folders.wheel_notice())
    assert folders.wheel_notice() is None


def test_other_versions_do_not_share_code(empty_store, install, monkeypatch):
    install(sample=SOURCE).double(1)
    monkeypatch.setattr(folders, "versions", lambda: "another-numba")
    assert count_compilations(install(sample=SOURCE).double) == 1


def test_the_least_recently_used_entries_go_first(empty_store, monkeypatch):
    monkeypatch.setattr(folders, "MOST_BYTES", 3500)
    new, newest, old, used = (f"{name}-{'0' * 32}.gz" for name in ("new", "newest", "old", "used"))
    for age, name in enumerate([new, old, used], start=1):
        folders.write(name, os.urandom(1000))
        os.utime(empty_store / folders.place(name), (1e9 - age, 1e9 - age))
    assert list(folders.read(used))
    folders.write(newest, os.urandom(1000))
    assert [entry.name for entry in entries(empty_store)] == [new, newest, used]


def test_trimming_takes_only_the_stores_own_files(empty_store, install, monkeypatch):
    digest, older = "0" * 32, "cpython-39-numba0.1-llvmlite0.1/z80"
    own = [f"{older}/double-{digest}.gz", folders.place(f"{digest}.tmp")]
    others = ["output/data/train.csv", f"output/data/rows-{digest}.gz", folders.place("notes.gz")]
    for name in own + others:
        (empty_store / name).parent.mkdir(parents=True, exist_ok=True)
        (empty_store / name).write_text("content")
    monkeypatch.setattr(folders, "MOST_BYTES", 0)
    install(sample=SOURCE).double(1)
    assert entries(empty_store) == sorted(empty_store / name for name in others)


def test_a_reader_among_writers_always_finds_a_whole_entry(empty_store):
    contents = [os.urandom(100_000) for _ in range(4)]

    def write_and_read(content):
        folders.write("entry", content)
        return next(folders.read("entry"))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, contents * 10)) <= set(contents)
    assert len(entries(empty_store)) == 1


@pytest.mark.skipif(not hasattr(os, "geteuid"), reason="needs owners")
def test_code_that_a_stranger_left_in_the_default_folder_is_not_loaded(monkeypatch):
    def owned_by(user):
        return os.stat_result((0, 0, 0, 0, user, 0, 0, 0, 0, 0))

    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    assert folders._is_trusted(owned_by(os.geteuid()))
    assert not folders._is_trusted(owned_by(os.geteuid() + 1))
