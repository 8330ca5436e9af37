"""A build of Overpass, and a database of its own."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from .tools import Word


@dataclass(frozen=True)
class Overpass:
    """`folder` holds `bin/update_database`, `bin/osm3s_query` and `rules/areas.osm3s`."""

    folder: Path
    database: Path

    def import_command(self, xml: Path) -> list[Word]:
        """With metadata and lz4, without past states, and with the areas of the default rules."""
        options = ["--meta", "--compression-method=lz4", "--map-compression-method=lz4"]
        load = shlex.join([str(self.folder / "bin/update_database"), f"--db-dir={self.database}/", *options])
        rules = shlex.quote(str(self.folder / "rules/areas.osm3s"))
        return ["sh", "-c", f"{load} <{shlex.quote(str(xml))} && {shlex.join(self.query_command())} --rules <{rules}"]

    def query_command(self) -> list[str]:
        """It reads the query from standard input."""
        return [str(self.folder / "bin/osm3s_query"), f"--db-dir={self.database}/", "--concise"]
