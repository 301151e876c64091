import pytest

from robot_dynamics import load_robot
from robot_dynamics.balancer import Design


@pytest.fixture(scope="session")
def design():
    return Design(load_robot("balancer"))
