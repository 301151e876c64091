"""The script in which xacro runs. Only a process can be stopped in the middle of an expression.

It reads a request from standard input and writes a reply to standard output, both in JSON. It
does not import this package, which would take longer than most expansions.
"""

import glob
import json
import runpy
import sys
from contextlib import redirect_stdout, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any


def _limit_resources(memory: int, seconds: int) -> None:
    """Bound this process, even if the one that waits for it is killed."""
    if sys.platform == "linux":
        import resource

        for kind, most in ((resource.RLIMIT_AS, memory), (resource.RLIMIT_CPU, seconds + 1)):
            with suppress(ValueError):  # there is a tighter limit already
                resource.setrlimit(kind, (most, most))


def _expanded(path: Path, arguments: dict[str, str], packages: dict[str, str]) -> dict[str, Any]:
    """Return the `text`, or `where` it failed, the `kind` of failure and its `detail`."""
    import xacro
    from xacro import substitution_args

    finder_class = runpy.run_path(str(Path(__file__).with_name("packages.py")))["Finder"]
    finder = finder_class(path, {name: Path(folder) for name, folder in packages.items()})
    missing, matches = list[str](), glob.glob

    def find(package: str) -> str:
        if (folder := finder.package(package)) is None:
            missing.append(package)
            raise LookupError(package)
        return folder.as_posix()

    # xacro asks ROS's package index for $(find ...), so this stands in for that.
    index: Any = SimpleNamespace(get_package_share_directory=find)
    sys.modules["ament_index_python"] = sys.modules["ament_index_python.packages"] = index
    # These two reach into xacro, which is why pyproject.toml gives it an upper bound.
    xacro.open = partial(open, mode="rb")  # so that included files are not read in the locale
    # A folder named "arm [v2]" is no pattern.
    xacro.glob.glob = lambda name: [name] if Path(name).is_file() else matches(name)
    try:
        xacro.init_stacks(str(path.resolve()))
        with path.open("rb") as file:
            document = xacro.parse(file)
        xacro.process_doc(document, mappings=arguments)
        return {"text": document.toxml()}
    except Exception as error:  # an expression can raise anything
        cause: BaseException = error
        while inner := getattr(cause, "exc", None):
            cause = inner
        if missing:
            kind, detail = "package", missing[0]
        elif isinstance(cause, substitution_args.ArgException):
            kind, detail = "argument", str(cause)
        else:
            kind, detail = type(cause).__name__, " ".join(str(error)[:500].split())
        return {"where": (xacro.filestack or [str(path)])[-1], "kind": kind, "detail": detail}


def _with_all_arguments(path: Path, arguments: dict[str, str], packages: dict[str, str]) -> Any:
    """Like `_expanded`, but go on past a missing argument, to name them all."""
    reply = first = _expanded(path, dict(arguments), packages)
    missing: dict[str, str] = {}
    while reply.get("kind") == "argument" and reply["detail"] not in missing:
        missing[reply["detail"]] = "1"  # which passes for a number, a switch or a name
        reply = _expanded(path, arguments | missing, packages)
    return first | {"detail": "\n".join(missing)} if missing else first


if __name__ == "__main__":
    request = json.load(sys.stdin)
    _limit_resources(request["memory"], request["seconds"])
    with redirect_stdout(sys.stderr):
        reply = _with_all_arguments(
            Path(request["path"]), request["arguments"], request["packages"]
        )
    json.dump(reply, sys.stdout)
