"""A real nginx on loopback, set up as the manual says."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.servers import free_port, is_listening, wait_until

LOCATION = """
location {prefix}/ {{
    proxy_pass {server}/;
    proxy_http_version 1.1;
    proxy_set_header Host $http_host;
    proxy_set_header X-Forwarded-Prefix {prefix}/;
    proxy_set_header X-Forwarded-Proto $scheme;
    proxy_set_header X-Forwarded-For $remote_addr;
    proxy_read_timeout 10m;
    client_max_body_size 0;
}}
"""
_CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    scgi_temp_path scgi;
    uwsgi_temp_path uwsgi;
    server {{
        listen 127.0.0.1:{port};
        {locations}
    }}
}}
"""


def location(prefix, server):
    return LOCATION.format(prefix=prefix, server=server)


@contextmanager
def nginx(*locations, port=None):
    """Yields its URL."""
    program = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")  # which only root has on the PATH
    if not program:
        pytest.skip("nginx is not installed")
    port = port or free_port()
    with tempfile.TemporaryDirectory(prefix="skilldeck-nginx-") as folder:
        Path(folder, "nginx.conf").write_text(_CONFIGURATION.format(port=port, locations="".join(locations)))
        process = subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
        try:
            wait_until(lambda: process.poll() is not None or is_listening(port))
            assert process.poll() is None, "nginx did not start"
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()
            process.wait()
