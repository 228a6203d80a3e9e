"""Real PostgreSQL and Temporal servers on loopback, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def unprivileged_user():
    """For a server that refuses to run as root."""
    return "nobody" if os.geteuid() == 0 else None


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


class PostgresServer:
    @staticmethod
    def programs():
        """Debian keeps them off the PATH."""
        found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
        return found and Path(found).resolve().parent

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="skilldeck-postgres-"))
        self._user = unprivileged_user()
        if self._user:
            shutil.chown(self._folder, self._user)
        self._port, self._databases = free_port(), 0
        self._run("initdb", "-U", "deck", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self._control("start")
        return self

    def __exit__(self, *exception):
        self._control("stop", "-m", "immediate")
        # Thousands of tables take a while to delete, which should not count against the last test's time limit.
        threading.Thread(target=shutil.rmtree, args=(self._folder,)).start()

    def new_database(self):
        self._databases += 1
        url = self.url("postgres")
        self._run("psql", url, "-c", f"CREATE SCHEMA deck{self._databases}")  # much quicker than a database
        return f"{url}?options=-csearch_path%3Ddeck{self._databases}"

    def whole_database(self, name, encoding="UTF8"):
        self._run("createdb", f"--maintenance-db={self.url('postgres')}", "-E", encoding, "-T", "template0", name)
        return self.url(name)

    def url(self, name):
        return f"postgresql://deck@127.0.0.1:{self._port}/{name}"

    def client_environment(self):
        """For its own programs, such as pg_dump."""
        path = f"{self.programs()}{os.pathsep}{os.environ['PATH']}"
        return os.environ | {"PATH": path, "PGHOST": "127.0.0.1", "PGPORT": str(self._port), "PGUSER": "deck"}

    def dump(self, url):
        """All that is stored in one `new_database`. With other tests' tables too, pg_dump would run out of locks."""
        schema = url.rpartition("%3D")[2]
        command = ["pg_dump", "--schema", schema, "postgres"]
        return subprocess.run(command, env=self.client_environment(), stdout=subprocess.PIPE, check=True).stdout

    def restart(self):
        self._control("restart", "-m", "fast")

    def _control(self, *arguments):
        options = f"-h 127.0.0.1 -p {self._port} -k '' -c fsync=off"
        self._run("pg_ctl", *arguments, "-w", "-l", str(self._folder / "log"), "-o", options)

    def _run(self, program, *arguments):
        environment = os.environ | {"PGDATA": str(self._folder / "data")}
        command = [self.programs() / program, *arguments]
        subprocess.run(command, env=environment, cwd=self._folder, user=self._user, check=True, capture_output=True)


class TemporalServer:
    @staticmethod
    def program():
        return shutil.which("temporal")

    def __enter__(self):
        port = free_port()
        self.address = f"127.0.0.1:{port}"
        command = [self.program(), "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
        environment = os.environ | {"TEMPORAL_VERSION_CHECK_DISABLED": "true"}
        self._process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(lambda: self.command("operator", "namespace", "describe", "-n", "default").returncode == 0)
        return self

    def __exit__(self, *exception):
        self._process.kill()
        self._process.wait()

    def command(self, *arguments):
        return subprocess.run([self.program(), *arguments, "--address", self.address], capture_output=True, text=True)
