"""The `osmtide` command, which is the same program as the one that Cargo builds."""

import signal
import sys
from pathlib import Path

from . import _native


def main() -> None:
    # Python's own handler only sets a flag, which the command would never look at.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    script = Path(sys.argv[0]).absolute()
    launcher = [sys.executable, "-m", "osmtide"] if script.name == "__main__.py" else [str(script)]
    sys.exit(_native.run_command(["osmtide", *sys.argv[1:]], launcher))


if __name__ == "__main__":
    main()
