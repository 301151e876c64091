"""The arrays in a file of `torch.save`, without PyTorch and without unpickling.

The pickle's instructions are listed by `pickletools`. Those that build plain data are followed, and
a call is only noted: nothing that the file names is imported or run.
"""

import io
import pickletools
import zipfile
from dataclasses import dataclass
from typing import Any

import numpy as np

_STORAGES = {"Float": "<f4", "Double": "<f8", "Half": "<f2", "Long": "<i8", "Int": "<i4"}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_LITERALS = "BININT", "LONG", "BINFLOAT", "BINUNICODE", "SHORT_BIN", "BINBYTES", "GLOBAL"
_MOST_INSTRUCTIONS = 10**6


@dataclass(eq=False)
class _Call:
    name: str
    arguments: Any
    state: Any = None


def _parsed(pickle: bytes) -> Any:
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[int, Any] = {}

    def popped(count: int | None = None) -> list[Any]:
        start = marks.pop() if count is None else len(stack) - count
        items, stack[start:] = stack[start:], []
        return items

    for number, (code, argument, _) in enumerate(pickletools.genops(pickle)):
        name = code.name
        if number > _MOST_INSTRUCTIONS:
            raise ValueError("it holds too many objects")
        if name in _CONSTANTS or name.startswith(_LITERALS):
            stack.append(_CONSTANTS.get(name, argument))
        elif name in ("EMPTY_DICT", "EMPTY_LIST"):
            stack.append({} if name == "EMPTY_DICT" else [])
        elif name == "MARK":
            marks.append(len(stack))
        elif name.startswith("TUPLE"):
            stack.append(tuple(popped(int(name[5:]) if name[5:] else None)))
        elif name.endswith("PUT") or name == "MEMOIZE":
            memo[len(memo) if argument is None else int(argument)] = stack[-1]
        elif name.endswith("GET"):
            stack.append(memo[int(argument or 0)])
        elif name.startswith("APPEND"):
            items = popped(1 if name == "APPEND" else None)
            stack[-1].extend(items)
        elif name.startswith("SETITEM"):
            items = popped(2 if name == "SETITEM" else None)
            stack[-1].update(zip(map(str.strip, items[::2]), items[1::2], strict=True))
        elif name == "STACK_GLOBAL":
            stack.append(" ".join(popped(2)))
        elif name == "REDUCE":
            function, arguments = popped(2)
            is_table = function == "collections OrderedDict"
            stack.append({} if is_table else _Call(function.split()[-1], arguments))
        elif name == "BUILD":
            stack[-2].state = stack[-1]
            stack.pop()
        elif name not in ("PROTO", "FRAME", "STOP", "BINPERSID"):
            raise ValueError(f"it holds more than arrays ({name})")
    return stack.pop()


def _array(item: Any, archive: zipfile.ZipFile, folder: str) -> Any:
    """Return a tensor or a NumPy array as an array, and anything else as it is."""
    name = item.name if isinstance(item, _Call) else ""
    if name == "_rebuild_tensor_v2":
        (_, storage, key, *_), offset, shape, strides = item.arguments[:4]
        kind = np.dtype(_STORAGES[storage.split()[-1].removesuffix("Storage")])
        content = archive.read(f"{folder}data/{key}")
        if np.prod(shape, dtype=float) > len(content):
            raise ValueError("a tensor is larger than its storage")
        steps = [kind.itemsize * stride for stride in strides]
        return np.ndarray(shape, kind, content, kind.itemsize * offset, steps)
    if name == "_reconstruct":
        _, shape, kind, is_by_column, content = item.state
        content = content.arguments[0].encode("latin1") if isinstance(content, _Call) else content
        values = np.frombuffer(content, kind.state[1] + kind.arguments[0])
        return values.reshape(shape, order="F" if is_by_column else "C")
    return item


def read_tensors(content: bytes, max_bytes: int) -> dict[str, Any]:
    """Return a saved dictionary's values. A file that holds anything else raises an error."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > max_bytes:
            raise ValueError(f"it unpacks to over {max_bytes >> 20} MiB")
        [name] = (name for name in archive.namelist() if name.endswith("data.pkl"))
        table, folder = _parsed(archive.read(name)), name.removesuffix("data.pkl")
        return {key: _array(item, archive, folder) for key, item in [*table.items()][:32]}
