"""A page's Python: runs each file that is named on stdin, all in one namespace, and then says how that went."""

import ast
import asyncio
import importlib
import inspect
import os
import sys
import traceback
import types
from pathlib import Path


def main():
    answers = os.fdopen(int(sys.argv.pop()), "w", buffering=1)
    page = sys.modules["__main__"] = types.ModuleType("__main__")
    sys.path.insert(0, str(Path.cwd()))
    with asyncio.Runner() as runner:
        for line in sys.stdin:
            file = Path(line.strip())
            importlib.invalidate_caches()  # the page may have written a module
            try:
                code = compile(file.read_text("utf-8"), file, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
                result = eval(code, vars(page))
                if inspect.iscoroutine(result):
                    runner.run(result)
            except Exception:
                traceback.print_exc()
                print("failed", file=answers)
            else:
                print("done", file=answers)


main()
