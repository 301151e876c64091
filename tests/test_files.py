import pytest

from robot_dynamics import InputError, load_robot
from robot_dynamics.loading.template import write_template
from robot_dynamics.mpc import load_terms
from robot_dynamics.runs.record import check_destination
from robot_dynamics.training.folder import Folder


def test_a_leading_tilde_that_names_no_user_is_part_of_the_name(tmp_path, monkeypatch, stored):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~draft.py").write_text("from robot_dynamics.mpc import foot_clearance")
    assert [term.name for term in load_terms("~draft.py")] == ["foot_clearance"]
    (tmp_path / "~draft.xml").write_bytes((stored / "run_v1/model.xml").read_bytes())
    folder = (tmp_path / "~drafts").relative_to(tmp_path)
    assert '"../~draft.xml"' in write_template("~draft.xml", load_robot("~draft.xml"), folder)


@pytest.mark.parametrize(
    "check", [lambda x: check_destination(x, False), lambda x: Folder(x, False, False)]
)
def test_a_folder_under_a_file_is_refused_before_any_work(tmp_path, check):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=r"cannot write into .*file\. Give another folder"):
        check(tmp_path / "file/a/b")
