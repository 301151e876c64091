"""XML parsing, and attribute lookups whose errors name the file and line."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from lxml import etree

from robot_dynamics._base.files import DECIMAL, read_bytes
from robot_dynamics._base.types import Array
from robot_dynamics.errors import ModelError
from robot_dynamics.loading.description import at_line

# Not well-formed XML, but unambiguous, and accepted by ROS and MuJoCo alike: a comment or blank
# line above the declaration, "--" inside a comment, and an undeclared prefix on a foreign tag.
_HARMLESS = {"ERR_RESERVED_XML_NAME", "ERR_HYPHEN_IN_COMMENT", "NS_ERR_UNDEFINED_NAMESPACE"}


@dataclass(frozen=True)
class Element:
    """An XML element that knows where it came from."""

    node: Any
    path: Path
    is_expanded: bool = False  # by xacro, so that its line is in no file

    @property
    def tag(self) -> str:
        """The tag, without its namespace."""
        return self.node.tag.rpartition("}")[2]

    @property
    def where(self) -> str:
        """The file and line."""
        return (
            f"{self.path}, once expanded"
            if self.is_expanded
            else f"{self.path}:{self.node.sourceline}"
        )

    @property
    def at(self) -> str:
        """The line, for the end of a sentence."""
        return at_line(self.where)

    def error(self, problem: str) -> ModelError:
        """Return an error about this element; `problem` continues the sentence."""
        name = self.node.get("name")
        label = f"<{self.tag} name={name!r}>" if name else f"<{self.tag}>"
        return ModelError(f"{self.where}: {label} {problem}")

    def children(self, tag: str = "*") -> list["Element"]:
        """Return the child elements with a tag."""
        return [replace(self, node=node) for node in self.node.iterfind(f"{{*}}{tag}")]

    def optional(self, tag: str) -> "Element | None":
        """Return the first child with a tag, if there is one."""
        return next(iter(self.children(tag)), None)

    def required(self, tag: str) -> "Element":
        """Return the first child with a tag."""
        if (child := self.optional(tag)) is None:
            raise self.error(f"has no <{tag}>. Add one.")
        return child

    def text(self, attribute: str) -> str:
        """Return an attribute that must be present."""
        if not (value := self.node.get(attribute, "").strip()):
            raise self.error(f'has no {attribute}. Add {attribute}="...".')
        return value

    def numbers(self, attribute: str, count: int, default: Any = None) -> Array:
        """Return an attribute's finite numbers. Without a default, it must be present."""
        if default is not None and not self.node.get(attribute, "").strip():
            return np.full(count, default, dtype=float)
        text = self.text(attribute)
        words = text.split()
        if len(words) == count and all(DECIMAL.fullmatch(word) for word in words):
            values = np.array([float(word) for word in words])
            if np.abs(values).max() < 1e100:
                return values
        if "${" in text or "$(" in text:
            raise self.error(f'has {attribute}="{text}", a xacro expression. Name the file .xacro.')
        wanted = "one finite number" if count == 1 else f"{count} finite numbers, apart by spaces"
        raise self.error(f'has {attribute}="{text}". Write {wanted}, with "." as the decimal mark.')

    def number(self, attribute: str, default: float | None = None) -> float:
        """Return an attribute's one finite number."""
        return float(self.numbers(attribute, 1, default)[0])

    def limit(self, attribute: str) -> float:
        """Return a limit, which may be infinite, and is zero when absent."""
        text = self.node.get(attribute, "").strip().lower()
        if text.lstrip("+-") in ("inf", "infinity"):
            return float(text)
        value = self.number(attribute, 0.0)
        return value if abs(value) < 1e15 else math.copysign(math.inf, value)


def parse_xml(path: Path, expansion: bytes | None = None) -> Element:
    """Return the root element of a file, or of what xacro made of it.

    Entities are not expanded, and nothing is fetched.
    """
    parser = etree.XMLParser(recover=True, resolve_entities=False, no_network=True)
    try:
        root = etree.fromstring(expansion or read_bytes(path, ModelError), parser)
    except etree.XMLSyntaxError:
        root = None
    for fault in parser.error_log.filter_from_errors():
        if fault.type_name not in _HARMLESS:
            raise ModelError(
                f"{path}:{fault.line}: this is not well-formed XML ({fault.message.strip()}). "
                "Fix that line, or give a URDF or MJCF file."
            )
    if root is None:
        raise ModelError(f"{path} is empty. Give a URDF or MJCF file.")
    return Element(root, path, expansion is not None)
