"""The service's server: how long `/healthz` and `/metrics` take beside slow clients."""

import json
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

from .bench import Bench
from .table import Row
from .tools import ENVIRONMENT, REPOSITORY, note

HOST = "127.0.0.1"
CLIENTS = 500
REQUESTS = 21
LIMIT = 0.1

CONFIG = """
replica = "town.osm.pbf"
server = "stream"
listen = 0
log_format = "json"

[[follower]]
kind = "exec"
command = "true"
serve = "public"
"""


@contextmanager
def service(bench: Bench) -> Iterator[int]:
    """The port of a service that follows the example town, and offers the workload's base for download."""
    config = bench.new_path("osmtide.toml")
    config.write_text(CONFIG)
    folder = config.parent
    shutil.copy(REPOSITORY / "examples/town.osm.pbf", folder)
    shutil.copytree(REPOSITORY / "examples/stream", folder / "stream")
    (folder / "public").mkdir()
    shutil.copy(bench.workloads["small"].base, folder / "public/base.osm.pbf")

    command = [str(bench.tools.osmtide), "follow", "--config", str(config)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=ENVIRONMENT) as process:
        try:
            events = map(json.loads, process.stderr or ())
            url: str = next((event["listen"] for event in events if "listen" in event), "")
            yield urlsplit(url).port or sys.exit("the service did not listen")
        finally:
            process.terminate()


def answer_time(port: int, path: str) -> float:
    """From opening a connection to the answer's last byte."""
    with closing(HTTPConnection(HOST, port, timeout=60)) as connection:
        start = time.perf_counter()
        connection.request("GET", path)
        response = connection.getresponse()
        response.read()
        if response.status != 200:
            sys.exit(f"{path} answered {response.status}")
        return time.perf_counter() - start


def times_beside_slow_clients(port: int, path: str) -> Iterator[float]:
    """Before each request every slow client moves a little, which fails if it has been dropped."""
    with ExitStack() as sockets:

        def connect(sent: bytes) -> socket.socket:
            client = sockets.enter_context(socket.create_connection((HOST, port), timeout=60))
            client.sendall(sent)
            return client

        downloads = [connect(b"GET /files/exec/base.osm.pbf HTTP/1.1\r\n\r\n") for _ in range(CLIENTS)]
        if any(download.recv(12) != b"HTTP/1.1 200" for download in downloads):
            sys.exit("a download was refused")
        heads = [connect(b"GET / HTTP/1.1\r\nX: ") for _ in range(CLIENTS)]
        for _ in range(REQUESTS):
            for head in heads:
                head.sendall(b"a")
            if not all(download.recv(1024) for download in downloads):
                sys.exit("a download has ended")
            yield answer_time(port, path)


def rows(bench: Bench) -> Iterator[Row]:
    note("timing the server")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4 * CLIENTS), hard))
    with service(bench) as port:
        for path in ("/healthz", "/metrics"):
            times = list(times_beside_slow_clients(port, path))
            worst = max(times)
            work = f"`{path}` beside {CLIENTS} slow downloads and {CLIENTS} slow heads, worst of {REQUESTS}"
            ours = f"{worst * 1000:.1f} ms, median {statistics.median(times) * 1000:.1f} ms"
            yield Row(work, ours, f"the limit: {LIMIT * 1000:.0f} ms", worst / LIMIT, "< 1×", worst < LIMIT)
