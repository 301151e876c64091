"""Expanding xacro files, with ROS's own xacro package. Their expressions are run as Python."""

import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from robot_dynamics._base.files import MAX_FILE_BYTES
from robot_dynamics.errors import ModelError
from robot_dynamics.loading.description import quoted, toml_advice
from robot_dynamics.loading.markup import Element, parse_xml

MAX_SECONDS = 10
MAX_MEMORY = 512 * 2**20
_RUNAWAY = "Look for a macro, a property or an expression that multiplies without end."


def is_xacro(root: Element) -> bool:
    """Return whether a file needs expanding. Many plain URDFs still declare the namespace."""
    elements = (node for node in root.node.iter() if isinstance(node.tag, str))
    has_commands = any(node.prefix == "xacro" or node.tag.startswith("xacro:") for node in elements)
    return has_commands or root.path.suffix == ".xacro"


def expand(path: Path, arguments: Mapping[str, Any], packages: Mapping[str, Path]) -> Element:
    """Return the root of what a xacro file expands to."""
    request = {
        "path": str(path),
        "arguments": {key: a if isinstance(a, str) else quoted(a) for key, a in arguments.items()},
        "packages": {name: str(folder.absolute()) for name, folder in packages.items()},
        "memory": MAX_MEMORY,
        "seconds": MAX_SECONDS,
    }
    command = [sys.executable, "-P", str(Path(__file__).with_name("xacro_process.py"))]
    try:
        ended = subprocess.run(
            command, input=json.dumps(request).encode(), stdout=subprocess.PIPE, timeout=MAX_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise ModelError(
            f"{path}: xacro takes longer than the limit of {MAX_SECONDS} s. {_RUNAWAY} Or run "
            "xacro yourself, and load its URDF."
        ) from None
    if ended.returncode:
        raise ModelError(f"{path}: xacro ended with status {ended.returncode}. {_RUNAWAY}")
    reply = json.loads(ended.stdout)
    if "text" not in reply:
        raise ModelError(f"{reply['where']}: {_problem(path, reply['kind'], reply['detail'])}")
    if len(expansion := reply["text"].encode(errors="replace")) > MAX_FILE_BYTES:
        raise ModelError(f"{path} expands past the limit of {MAX_FILE_BYTES >> 20} MiB. {_RUNAWAY}")
    return parse_xml(path, expansion)


def _problem(path: Path, kind: str, detail: str) -> str:
    match kind:
        case "package":
            lines = toml_advice(str(path), "[packages]", f'{quoted(detail)} = "its/folder"')
            return f"the package {detail!r} is not near this file. {lines}"
        case "argument":
            names = detail.split("\n")
            lines = toml_advice(
                str(path), "[xacro]", *(f'{quoted(x)} = "its value"' for x in names)
            )
            some = f"s {', '.join(map(repr, names))} have" if names[1:] else f" {detail!r} has"
            return f"the argument{some} no value. {lines}"
        case "MemoryError":
            return f"xacro needs more than the limit of {MAX_MEMORY >> 20} MiB. {_RUNAWAY}"
        case "RecursionError":
            return (
                "xacro cannot expand this: a file includes itself, or a macro calls itself, "
                "without end. Break the cycle."
            )
    return f"xacro cannot expand this: {detail}"
