"""Running the real command line in a folder."""

import json
import os
import subprocess
import sys
import textwrap


class Commands:
    def __init__(self, folder):
        self.folder = folder
        self.environment = {}

    def __call__(self, *arguments, code=0, stdin=""):
        process = self.start(*arguments)
        out, err = process.communicate(stdin, timeout=240)
        assert "Traceback" not in err, err
        assert process.returncode == code, f"exit code {process.returncode}\n{out}\n{err}"
        return subprocess.CompletedProcess(arguments, code, out, err)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def start(self, *arguments, output=subprocess.PIPE):
        return subprocess.Popen(
            [sys.executable, "-m", "skilldeck", *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | self.environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            encoding="utf-8",
        )


def write(folder, files):
    """Write files, given by relative path, without their common indentation. Returns the folder."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text).lstrip("\n"), "utf-8")
    return folder
