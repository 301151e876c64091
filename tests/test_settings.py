import json

import pytest

from robot_dynamics._base.settings import SettingsFile, to_table
from robot_dynamics.errors import ConfigError
from robot_dynamics.mpc import Gait, derive_settings


@pytest.fixture
def apply(anymal, tmp_path):
    def applied(content):
        (tmp_path / "s.toml").write_bytes(content.encode())
        return SettingsFile(tmp_path / "s.toml", ("mpc",)).applied(
            derive_settings(anymal)[0], "mpc"
        )

    return applied


def test_a_file_changes_only_what_it_names(apply):
    settings = apply(
        "\ufeffformat_version = 1\r\n[mpc]  # réglages\r\nhorizon = 2\r\nswing.height = 0.05\r\n"
        "[mpc.gaits.bound]\r\nmodes = ['LF_RF', 'LH_RH']\r\ndurations = [0.2, 0.2]\r\n"
    )
    assert (settings.horizon, settings.swing.height, settings.swing.lift_off_speed) == (
        2,
        0.05,
        0.2,
    )
    assert settings.gaits["bound"] == Gait([12, 3], [0.2, 0.2])
    assert "trot" in settings.gaits


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[mpc]\nhorizn = 1", "s.toml:2: mpc.horizn is not a setting. Did you mean 'horizon'"),
        ("[mpc]\n# dt = 1\n[mpc.sqp]\n\ndt = -1", "s.toml:5: mpc.sqp.dt is -1; use at least"),
        ("[mpc]\nhorizon = nan", "s.toml:2: mpc.horizon is nan; use a finite number"),
        ("[mpc]\nhorizon = '1'", "finite number"),
        ("[mpc]\nhorizon = 1,5", "s.toml:2: this is not valid TOML"),
        ("[mpc]\nhorizon = 99", "from 1 to 5000 steps"),
        ("[mpc]\nmodel = 'ful'", "Did you mean 'full'"),
        ("[mpc]\nfeedback = 1", "true or false"),
        ("[mpc]\nsqp = 1", "give a table"),
        ("[mpc]\nforce_weights = 0", "make every weight positive"),
        ("[mpc]\nstate_weights = [1, 2]", "give 1, 24 or"),
        ("[mpc]\ngaits.x = {modes = ['RH_LF'], durations = [1]}", "'RH_LF' is not a mode"),
        ("[mpc]\ngaits.x = {modes = ['LF']}", "modes and durations"),
        ("\nhorizon = 1", "s.toml:2: horizon does not belong here"),
        ("format_version = 2", "Upgrade"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
)
def test_a_bad_file_says_where_and_how_to_fix_it(apply, content, message):
    with pytest.raises(ConfigError, match=message):
        apply(content)


def test_recorded_settings_can_be_applied_again(anymal):
    for settings in derive_settings(anymal):
        table = json.loads(json.dumps(to_table(settings)))
        assert to_table(settings.updated(table)) == table
