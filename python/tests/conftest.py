import shutil
import subprocess
import sys
from pathlib import Path

import osmtide
import pytest

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test runs beside a copy of the examples."""
    shutil.copytree(CHECKOUT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def checkout():
    return CHECKOUT


@pytest.fixture
def town():
    """The example town at sequence 100."""
    return osmtide.import_file("examples/town.osm.pbf", "town.tide")


@pytest.fixture
def store(town):
    """The same at sequence 103."""
    town.update("examples/stream")
    return town


@pytest.fixture
def command():
    """Runs the command that the wheel installed."""

    def run(*words, code=0):
        done = subprocess.run([Path(sys.executable).with_name("osmtide"), *words], capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done.stdout

    return run


@pytest.fixture
def python():
    """Runs a script in an interpreter of its own, which must end well."""

    def run(script):
        Path("script.py").write_text(script)
        done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=100)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def many_nodes():
    """Writes a file with so many benches."""

    def write(count):
        text = "".join(f"n{id} v1 Tamenity=bench x{id / 1e5:.5f} y50\n" for id in range(1, count + 1))
        Path(f"{count}.opl").write_text(text)
        return f"{count}.opl"

    return write
