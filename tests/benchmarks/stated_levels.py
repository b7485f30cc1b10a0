"""The real coverage or size of every stated level, on simulated data, as a Markdown table."""

import sys

from tests.levels.catalogue import CELLS


def main(words=()):
    """`words` picks the cells whose figure or data holds any of them."""
    print("| Figure | Data | Stated | Real | Standard error |\n|---|---|--:|--:|--:|")
    for cell in CELLS:
        if not words or any(word in f"{cell.figure}: {cell.data}" for word in words):
            level, error = cell.simulate()
            real = f"{level:.1%}" if cell.holds(level, error) else f"**{level:.1%}**"
            row = cell.figure, cell.data, f"{cell.stated:.0%}", real, f"{100 * error:.1f}"
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
