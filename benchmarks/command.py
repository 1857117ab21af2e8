"""`python -m benchmarks.command ...` is `trustgraph ...`, and then prints its peak memory in MB to standard error."""

import sys

from trustgraph.cli.main import main

if __name__ == "__main__":
    try:
        main()
    finally:
        from benchmarks.harness import get_peak_mb

        print(get_peak_mb(), file=sys.stderr)
