"""How C spells a graph's operations, numbers and users' text."""

import numpy as np

from robot_dynamics.policy.export.source import INFIX
from robot_dynamics.policy.graph import OPERATIONS, UNARY

TEMPLATES = {
    **{name: f"{name}f({{}})" if name in UNARY else f"{name}f({{}}, {{}})" for name in OPERATIONS},
    **INFIX,
    "div": "{} / {}",
    "lt": "(float)({} < {})",
    "le": "(float)({} <= {})",
    "eq": "(float)({} == {})",
    "if_else_zero": "{} != 0.0f ? {} : 0.0f",
}


def literal(number: float) -> str:
    """Return a number as a C float."""
    return f"{np.clip(number, -3e38, 3e38):.8e}f"


def string(text: str) -> str:
    """Return a C string that no character of the text can break out of."""
    codes = text.encode(errors="replace")
    plain = (
        chr(c) if c < 128 and (chr(c).isalnum() or c in b"_- ") else f"\\{c:03o}" for c in codes
    )
    return f'"{"".join(plain)}"'
