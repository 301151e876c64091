import pytest

from robot_dynamics import load_robot


@pytest.fixture
def load(tmp_path):
    def loaded(urdf, toml=None):
        (tmp_path / "made.urdf").write_text(urdf)
        (tmp_path / "made.toml").write_text(f'file = "made.urdf"\n{toml}')
        return load_robot(tmp_path / ("made.urdf" if toml is None else "made.toml"))

    return loaded
