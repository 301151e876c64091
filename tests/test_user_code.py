"""An error in a user's own file names the line, and says what to do."""

import pytest

from robot_dynamics._base.user_code import run_file
from robot_dynamics.errors import ConfigError


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("import absent_sdk", "absent_sdk is not installed. Install it with `pip install`"),
        ("from absent_sdk.core import x", "absent_sdk is not installed. Install it with"),
        ("from math import absent", "ImportError: .* Fix that line.$"),
        ("raise ModuleNotFoundError('no SDK')", "ModuleNotFoundError: no SDK. Fix that line.$"),
        ("x = = 1", "invalid syntax. Fix that line.$"),
    ],
)
def test_advice_fits_the_error(line, message, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)  # so that `sys.path` is restored
    (path := tmp_path / "plant.py").write_text(f"import math\n{line}\n", "utf-8")
    with pytest.raises(ConfigError, match=f"plant.py:2: {message}"):
        run_file(path, "robodyn_user_test")
