import os
from pathlib import Path

import pytest
from hypothesis import settings

from robot_dynamics import load_policy, load_robot
from robot_dynamics.mpc import read_ocs2

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def kernel_cache(tmp_path_factory):
    """Keep the tests' kernels out of the user's cache, unless a folder was asked for."""
    with pytest.MonkeyPatch.context() as patch:
        if "ROBODYN_CACHE_DIR" not in os.environ:
            folder = tmp_path_factory.getbasetemp()
            shared = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
            patch.setenv("ROBODYN_CACHE_DIR", str(shared / "kernels"))
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of third-party robot files and OCS2's outputs."""
    folder = os.environ.get("ROBODYN_TEST_DATA")
    if not folder or not Path(folder, "ocs2").is_dir():
        pytest.skip("ROBODYN_TEST_DATA does not name the folder of reference files")
    return Path(folder)


@pytest.fixture(scope="session")
def anymal():
    return load_robot("anymal_c")


@pytest.fixture(scope="session")
def go2():
    return load_robot("go2")


@pytest.fixture(scope="session")
def dog():
    return load_robot("dog")


@pytest.fixture(scope="session")
def stored():
    """The folder of files that earlier versions wrote, which every later one must open."""
    return Path(__file__).parent / "data"


@pytest.fixture
def trot(stored, go2):
    """A policy for `go2` on the velocity task."""
    return load_policy(stored / "policy_v1.npz", go2)


@pytest.fixture(scope="session")
def anymal_urdf(data):
    return load_robot(data / "ocs2/anymal_c/anymal.urdf")


@pytest.fixture(scope="session")
def ocs2_settings(data, anymal_urdf):
    """The MPC's and whole-body control's settings, from OCS2's own files."""
    return read_ocs2(data / "ocs2/anymal_c", anymal_urdf)
