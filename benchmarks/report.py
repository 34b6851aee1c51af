#!/usr/bin/env python3
"""Prints Markdown tables from saved benchmark results, and draws their charts."""

import argparse
import sys
from pathlib import Path

from reporting.results import load
from reporting.tables import markdown


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="JSON lines from compare.py --output or clprim_bench --json")
    parser.add_argument("--charts", type=Path, metavar="FOLDER", help="where to draw the charts; needs Matplotlib")
    parser.add_argument("--format", choices=["svg", "png"], default="svg", help="of the charts (default: svg)")
    options = parser.parse_args()
    try:
        run = load(options.results)
        tables = markdown(run)
    except (OSError, ValueError) as error:
        sys.exit(f"{options.results}: {error}")
    except (KeyError, TypeError):
        sys.exit(f"{options.results}: these are not results of this version of the benchmark")
    print(tables)

    if options.charts:
        try:
            from reporting.charts import draw
        except ImportError as error:
            sys.exit(f"The charts need Matplotlib (pip install matplotlib): {error}")
        for path in draw(run, options.charts, options.format):
            print(f"Drew {path}", file=sys.stderr)


if __name__ == "__main__":
    main()
