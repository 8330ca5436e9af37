"""Write sound inputs for each fuzz target into folders under the one that is named."""

import gzip
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
DIFF = EXAMPLES / "stream/000/000/101.osc.gz"


def town(form: str) -> bytes:
    return subprocess.run(["osmium", "cat", EXAMPLES / "town.osm", "-f", form], check=True, capture_output=True).stdout


def after_varint(data: bytes, at: int) -> tuple[int, int]:
    """The number that starts here, and where it ends."""
    end = next(end for end in range(at, len(data)) if data[end] < 0x80) + 1
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data[at:end])), end


def blocks(pbf: bytes) -> Iterator[bytes]:
    """The blocks of an uncompressed file from osmium, whose blobs end with them."""
    while pbf:
        (head,) = struct.unpack_from(">I", pbf)
        size, start = after_varint(pbf, 7 + pbf[5])
        blob, pbf = pbf[start : start + size], pbf[4 + head + size :]
        at = after_varint(blob, 1)[1] if blob[0] == 0x10 else 0
        length, at = after_varint(blob, at + 1)
        yield blob[at : at + length]


def main() -> None:
    raw = [town(f"pbf,pbf_compression=none,pbf_dense_nodes={dense}") for dense in ("true", "false")]
    seeds = {
        "pbf": [*raw, town("pbf"), town("osh.pbf,pbf_compression=lz4")],
        "block": [block for pbf in raw for block in blocks(pbf)],
        "pair": [b"\0" * 6 + block for pbf in raw for block in blocks(pbf)],
        "o5m": [subprocess.check_output(["osmconvert", EXAMPLES / "town.osm", "--out-o5m"])],
        "ids": [b"n1 w2,r-3 4 # a comment\nway/5 https://www.openstreetmap.org/node/6"],
        "words": [b"1h30m", b"2 weeks", b"1.5d", b"PT20M", b"rev:12", b"6999990", b"2025-01-01T12:00:00+01:00"],
        # A collection with an SRID, of a point and of a polygon.
        "ewkb": [struct.pack("<BIII BI2d BIII8d", 1, 0x20000007, 4326, 2, 1, 1, 9, 47, 1, 3, 1, 4, *range(6), 0, 1)],
        "xml": [gzip.decompress(DIFF.read_bytes()), town("osm")[:700].rpartition(b"\n")[0] + b"</osm>"],
        "opl": town("opl").splitlines(keepends=True),
        "state": [(EXAMPLES / "stream/state.txt").read_bytes()],
        "region": [
            b"a\n1\n0 0\n9 0\n0 9\nEND\n!2\n1 1\n2 1\n1 2\nEND\nEND\n",
            b'{"type":"Feature","geometry":{"type":"MultiPolygon","coordinates":[[[[0,0],[9,0],[0,9],[0,0]]]]}}',
        ],
        "filter": [b"highway=primary\nw/highway=primary,secondary\nna/addr:*\nname!=*a*"],
        "query": [
            b'[out:csv(::id,name;true;",")][timeout:9][bbox:1,2,3,4];area[name~"^a[[:alpha:]]+",i]->.a;'
            b'(nwr[a=b][!c](area.a)(around:5,1,2);-way(r.a:"x")(poly:"1 2 3 4 5 6"););>>;out geom(1,2,3,4) qt 5;',
            b'[adiff:"2020-01-01T00:00:00Z"];node(id:1,2)(if:t["a"]+1>2?is_tag("b"):!length());for(keys()){'
            b"make s ::id=_.val,n=count(ways),!a;convert c ::=::,::geom=hull(geom());}complete(3){is_in;}/**/out;",
        ],
        # A pair in an index, and an object of each type with one tag.
        "page": [b"\x0f\x01\x05\x06"]
        + [bytes([kind]) + b"\x01\x01\x01a\x01\x02\x01\x14\x00\x03\x01\x01\x01\x02\x01\x02" for kind in range(3)],
    }
    for target, inputs in seeds.items():
        folder = Path(sys.argv[1]) / target
        folder.mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(inputs):
            (folder / f"seed-{number}").write_bytes(data)


main()
