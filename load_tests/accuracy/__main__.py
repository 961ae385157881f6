"""How true the error bars are: `.venv/bin/python load_tests/accuracy [PART ...]`.

Every run is seeded, and prints a table. The exit status is 1 on a miss.
"""

import argparse
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))

import draws
import grid

PARTS = {
    "grid": grid.every_case,
    "widths": grid.widths,
    "strings": grid.barely_listed,
    "draws": draws.a_year_on_one_budget,
    "rates": draws.unequal_rates,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all")
    parser.add_argument("--runs", type=int, default=4000, help="fewer for the costly cases")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part '{unknown.pop()}'")
    is_met = True
    for name in options.parts or PARTS:
        print(f"\n{name}\n")
        for *cells, is_row_met in PARTS[name](options.runs):
            print("|", " | ".join(cells), "|", *([] if is_row_met else ["MISSED"]), flush=True)
            is_met &= bool(is_row_met)
    print("\nTargets met." if is_met else "\nTargets MISSED.")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
