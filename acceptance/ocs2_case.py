"""Solve the problem in one of OCS2's case files, and print the plan as JSON.

    python acceptance/ocs2_case.py CASE.json

The robot and weights are ANYmal C's: from the folder anymal_c beside the case's own folder, or in
ROBODYN_TEST_DATA, or else the built-in's, which are the same. Any answer in the file is not read.
"""

import argparse
import json
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))

from ocs2_cases import anymal_for, as_ocs2, solve

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("case", type=Path)
    path = parser.parse_args().case
    print(json.dumps(as_ocs2(solve(json.loads(path.read_bytes()), *anymal_for(path)))))
