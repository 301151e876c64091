"""Expanding xacro files, with ROS's own xacro package. Their expressions are run as Python."""

import threading
from collections.abc import Mapping
from typing import Any

from robot_dynamics.errors import ModelError
from robot_dynamics.loading.description import quoted, toml_advice
from robot_dynamics.loading.markup import Element, parse_xml
from robot_dynamics.loading.packages import Finder

_LOCK = threading.Lock()  # xacro keeps its state in globals


def is_xacro(root: Element) -> bool:
    """Return whether a file needs expanding. Many plain URDFs still declare the namespace."""
    elements = (node for node in root.node.iter() if isinstance(node.tag, str))
    has_commands = any(node.prefix == "xacro" or node.tag.startswith("xacro:") for node in elements)
    return has_commands or root.path.suffix == ".xacro"


def expand(root: Element, arguments: Mapping[str, Any], finder: Finder) -> Element:
    """Return the root of what a xacro file expands to."""
    import xacro
    from xacro import substitution_args

    path, missing = root.path, list[str]()

    def find(package: str) -> str:
        if (folder := finder.package(package)) is None:
            missing.append(package)
            raise LookupError(package)
        return folder.as_posix()

    mappings = {key: a if isinstance(a, str) else quoted(a) for key, a in arguments.items()}
    with _LOCK:
        ros_find, substitution_args._eval_find = substitution_args._eval_find, find
        try:
            xacro.init_stacks(str(path.resolve()))
            with path.open("rb") as file:
                document = xacro.parse(file)
            xacro.process_doc(document, mappings=mappings)
        except Exception as error:  # an expression can raise anything
            where = xacro.filestack[-1] if xacro.filestack else path
            cause = getattr(error, "exc", None)
            if missing:
                lines = toml_advice(str(path), "[packages]", f'{quoted(missing[0])} = "its/folder"')
                problem = f"the package {missing[0]!r} is not near this file. {lines}"
            elif isinstance(cause, substitution_args.ArgException):
                lines = toml_advice(str(path), "[xacro]", f'{quoted(str(cause))} = "its value"')
                problem = f"the argument {str(cause)!r} has no value. {lines}"
            else:
                problem = f"xacro cannot expand this: {' '.join(str(error).split())[:500]}"
            raise ModelError(f"{where}: {problem}") from error
        finally:
            substitution_args._eval_find = ros_find
    return parse_xml(path, document.toxml(encoding="utf-8"))
