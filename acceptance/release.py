"""Check the last commit as a release, and print what each check found.

    python acceptance/release.py [WORD ...]

With words, only the checks whose names hold them all are run. They need Linux, `uv`, and the
Pythons below where it can find them. The one named "neon" needs Debian 12, with its `qemu-user`.
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))

from emulation import neon_agrees
from installs import (
    Release,
    commands_run,
    compiles_for_apple,
    evaluates_on_ray,
    resolves_to_wheels,
    wheel_is_whole,
)

OLDEST, NEWEST = "3.11", "3.14"
PLATFORMS = {
    "linux": "x86_64-manylinux_2_36",
    "macos": "aarch64-apple-darwin",
    "windows": "x86_64-pc-windows-msvc",
}


def checks(release):
    """Yield each check's name, and the function that runs it."""
    yield "contents", partial(wheel_is_whole, release)
    for age, python in (("oldest", OLDEST), ("newest", NEWEST)):
        for origin in ("wheel", "git"):
            arguments = release, origin, python, age == "oldest"
            yield f"install {age} {origin}", partial(commands_run, *arguments)
        yield f"ray {age}", partial(evaluates_on_ray, release, "wheel", python, age == "oldest")
        for name, platform in PLATFORMS.items():
            yield f"resolve {name} {python}", partial(resolves_to_wheels, release, platform, python)
    yield "apple", partial(compiles_for_apple, release, OLDEST)
    yield "neon", partial(neon_agrees, release, OLDEST)


def main(words):
    failures = count = 0
    with tempfile.TemporaryDirectory(prefix="release") as scratch:
        for name, check in checks(Release(Path(scratch))):
            if all(word in name for word in words):
                count, start = count + 1, time.monotonic()
                try:
                    print(f"pass  {name}: {check()} ({time.monotonic() - start:.0f} s)", flush=True)
                except AssertionError as error:
                    print(f"FAIL  {name}: {error}", flush=True)
                    failures += 1
    return int(failures > 0) if count else "No check's name holds all of those words."


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
