"""Signals, threads, other processes, and other users of a store's file."""

import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import osmtide
import pytest


@pytest.fixture
def silent_server():
    """It accepts a connection, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        yield server, f"http://127.0.0.1:{server.getsockname()[1]}"


@pytest.fixture
def ctrl_c():
    """A shell starts a job in the background with SIGINT ignored, and Python and its children then leave it so."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_a_long_call_lets_other_threads_run_and_stops_on_ctrl_c(town, silent_server, ctrl_c):
    server, url = silent_server
    connections = []

    def press_ctrl_c():
        connections.append(server.accept())
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=press_ctrl_c).start()
    with pytest.raises(KeyboardInterrupt):
        town.update(url, timeout=600)
    assert town.view().sequence == 100


def test_the_command_stops_on_ctrl_c(town, silent_server, ctrl_c):
    server, url = silent_server
    words = [sys.executable, "-m", "osmtide", "update", "town.tide", "--server", url]
    with subprocess.Popen(words) as process, server.accept()[0]:
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT


def test_progress_comes_on_the_callers_thread_and_an_exception_in_it_stops_the_work(town):
    def refuse(step, done, total):
        raise LookupError(step, threading.current_thread())

    with pytest.raises(LookupError) as caught:
        town.update("examples/stream", progress=refuse)
    assert caught.value.args == ("fetching", threading.current_thread()) and town.view().sequence == 100
    with pytest.raises(LookupError):
        osmtide.import_file("examples/town.osm", "other.tide", progress=refuse)
    assert not Path("other.tide").exists()
    reports = []
    town.update("examples/stream", progress=lambda *report: reports.append(report))
    assert ("fetching", 3, 3) in reports


def test_threads_share_a_store_and_a_view_while_it_is_updated(town):
    view = town.view()

    def read(number):
        if number == 20:
            town.update("examples/stream")
        return view["w5"].wkb, len(view.query("nwr; out ids;")), sum(1 for _ in view), town.view()["n1"].id

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(read, range(80)))) == 1


def test_spawned_workers_take_a_store_and_forked_ones_are_refused(store, python):
    script = """
import multiprocessing, osmtide
def name(store):
    return store.view()["n21"]
if __name__ == "__main__":
    with multiprocessing.get_context("fork").Pool(1) as early:
        print(early.apply(osmtide.verify, ["town.tide"]) > 0)
    store = osmtide.Store("town.tide")
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        print(pool.map(name, [store])[0].tags["name"])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            pool.apply(osmtide.verify, ["town.tide"])
        except osmtide.UsageError as error:
            print("spawn" in error.hint)
    print(store.view().sequence)
"""
    assert python(script).splitlines() == ["True", "Café Ebb", "True", "103"]


@pytest.mark.parametrize("intruder", ["sqlite3", "copy"])
def test_another_opener_in_the_process_does_not_drop_the_locks(town, command, intruder):
    view = town.view()
    if intruder == "sqlite3":
        other = sqlite3.connect("town.tide")
        other.execute("SELECT count(*) FROM sqlite_master").fetchall()
        other.close()
    else:
        shutil.copy("town.tide", "copy.tide")
    # Without our locks, whoever closes the store takes itself for the last, and deletes these files under us.
    command("update", "town.tide", "--server", "examples/stream", "--until", "101")
    assert Path("town.tide-wal").exists() and Path("town.tide-shm").exists()
    town.update()
    assert (view.sequence, "w12" in view, "w12" in town.view()) == (100, False, True)
    command("verify", "town.tide")


def test_osmtide_does_not_drop_the_locks_of_sqlite3_nor_run_out_of_descriptors(town, command):
    other = sqlite3.connect("town.tide")
    descriptors = []
    for sequence in [101, 102, 103]:
        [(before,)] = other.execute("SELECT count(*) FROM revisions")
        assert all(town.view().revision == before - 1 for _ in range(20))
        descriptors.append(len(list(Path("/proc/self/fd").iterdir())))
        command("update", "town.tide", "--server", "examples/stream", "--until", str(sequence))
        assert Path("town.tide-shm").exists()
    assert other.execute("SELECT count(*) FROM revisions").fetchall() == [(4,)] and descriptors[2] <= descriptors[0]


def test_the_last_to_close_a_store_still_tidies_up(python):
    python("""
import osmtide, pathlib
store = osmtide.import_file("examples/town.osm.pbf", "town.tide")
views = [store.view(), store.view()]
store.update("examples/stream")
del store, views
assert not pathlib.Path("town.tide-wal").exists()
""")


@pytest.mark.parametrize("launcher", [["./bin/osmtide"], [sys.executable, "-m", "osmtide"]])
def test_a_systemd_unit_starts_the_command_and_not_bare_python(store, folder, launcher):
    Path("bin").symlink_to(Path(sys.executable).parent)
    Path("osmtide.toml").write_text("replica = 'town.tide'\n")
    subprocess.run([*launcher, "systemd", "-c", "osmtide.toml", "-o", "units", "--timer"], check=True)
    [start] = [line for line in Path("units/osmtide.service").read_text().splitlines() if line.startswith("ExecStart=")]
    subprocess.run(start.removeprefix("ExecStart="), shell=True, check=True, cwd="/", env={})
    subprocess.run(["systemd-analyze", "verify", "units/osmtide.service"], check=True)
    assert "follow --config" in start
