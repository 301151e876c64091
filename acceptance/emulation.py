"""Run the package on an emulated Arm: its own Python, wheels and LLVM, under qemu."""

import shutil

from installs import Install, call
from targets import agreement


def _arm_root(folder, python):
    """Unpack Debian's Python for Arm into a folder. The system's own packages stay as they are."""
    for part in ("state/lists/partial", "cache/archives/partial"):
        (folder / part).mkdir(parents=True)
    (folder / "status").touch()
    options = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "Dir::State": folder / "state",
        "Dir::State::status": folder / "status",
        "Dir::Cache": folder / "cache",
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in options.items())]
    call(*apt, "update")
    packages = f"python{python}", "libstdc++6"
    call(*apt, "install", "--download-only", "--no-install-recommends", *packages)
    for package in (folder / "cache/archives").glob("*.deb"):
        call("dpkg-deb", "--extract", package, folder / "root")
    return folder / "root"


def neon_agrees(release, python):
    assert shutil.which("qemu-aarch64"), "qemu-aarch64 is missing: apt-get install qemu-user"
    here = Install(release, "wheel", python, False)
    here.add()
    root, site = _arm_root(here.home / "arm", python), here.home / "arm/site"
    wheels = "--python-platform=aarch64-manylinux_2_36", "--only-binary=:all:"
    call("uv", "pip", "install", "--python", here.python, "--target", site, *wheels, release.wheel)

    script = release.source / "tests/support/targets.py"
    here.run(here.python, script, "avx2", "avx2.npz")
    arm = "qemu-aarch64", "-cpu", "cortex-a72", "-L", root, root / f"usr/bin/python{python}"
    here.run(*arm, script, "neon", "neon.npz", PYTHONHOME=root / "usr", PYTHONPATH=site)
    return "from AVX2: " + agreement(here.home / "neon.npz", here.home / "avx2.npz")
