"""Builds osmtide, finds or installs its peers, and runs the steps that are not timed."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from functools import cached_property
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
PBFHOGG_VERSION = "0.4.1"

Word = str | int | Path

# Without more threads osmium leaves a core idle. Streams are on loopback, which no proxy should see.
ENVIRONMENT = os.environ | {
    "OSMIUM_POOL_THREADS": "2",
    # Otherwise osmium drops its input from the system's cache, and only the job after it reads from the disk.
    "OSMIUM_CLEAN_PAGE_CACHE_AFTER_READ": "no",
    "no_proxy": "127.0.0.1",
    "NO_PROXY": "127.0.0.1",
}


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(*command: Word) -> str:
    """Return the command's output. If it fails, so does the benchmark."""
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, env=ENVIRONMENT, cwd=REPOSITORY, check=False)
    if result.returncode != 0:
        sys.exit(f"{shlex.join(words)} exited with {result.returncode}:\n{result.stderr}")
    return result.stdout


class Tools:
    """The programs to time. Each is made ready when it is first asked for."""

    def __init__(self, osmtide: Path | None, osm2pgsql: str | None, style: Path, overpass: Path | None) -> None:
        run(REPOSITORY / "scripts/install-tools")
        self._osmtide = osmtide
        unpacked = REPOSITORY / "target/tools/flex/usr/bin/osm2pgsql"
        self.osm2pgsql = osm2pgsql or (str(unpacked) if unpacked.exists() else "osm2pgsql")
        self.style = style.resolve()
        self.overpass = overpass and overpass.resolve()

    @cached_property
    def osmtide(self) -> Path:
        if self._osmtide:
            return self._osmtide.resolve()
        note("building osmtide")
        messages = run("cargo", "build", "--release", "--locked", "--bin", "osmtide", "--message-format=json")
        return next(Path(path) for line in messages.splitlines() if (path := json.loads(line).get("executable")))

    @cached_property
    def python(self) -> list[Word]:
        """The words that start an interpreter which has osmtide's wheel, and its peers."""
        note("building the wheel")
        programs = REPOSITORY / "target/venv/bin"
        folder = REPOSITORY / "target/wheel"
        shutil.rmtree(folder, ignore_errors=True)
        run(programs / "maturin", "build", "--release", "--interpreter", programs / "python", "--out", folder)
        run(programs / "pip", "install", "--no-index", "--target", folder / "site", *folder.glob("*.whl"))
        return ["env", f"PYTHONPATH={folder / 'site'}", programs / "python"]

    @cached_property
    def pbfhogg(self) -> Path:
        found = shutil.which("pbfhogg")
        if found and PBFHOGG_VERSION in run(found, "--version").split():
            return Path(found)
        root = REPOSITORY / "target/peers"
        note(f"installing pbfhogg in {root}")
        run("cargo", "install", "pbfhogg-cli", "--version", PBFHOGG_VERSION, "--root", root)
        return root / "bin/pbfhogg"
