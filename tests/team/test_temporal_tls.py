"""Reaching Temporal through a real TLS listener."""

import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from select import select

import pytest
from support.servers import free_port

from skilldeck import SkilldeckError
from skilldeck.deck.inside import runtime_of


@pytest.fixture
def certificates(tmp_path):
    """Those of an authority, a server and a client, in the project's folder."""
    if not shutil.which("openssl"):
        pytest.skip("OpenSSL's command line is not installed")

    def make(name, *options):
        key = f"-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key".split()
        command = ["openssl", "req", "-x509", *key, "-out", f"{name}.pem", "-subj", f"/CN={name}", *options]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    make("ca")
    make("server", *signed, "-addext", "subjectAltName=DNS:temporal.test")
    make("client", *signed)
    return tmp_path


@contextmanager
def behind_tls(temporal, folder, *, mutual):
    """Gives the address of a listener that passes on to the server."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    context.set_alpn_protocols(["h2"])
    if mutual:
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_verify_locations(folder / "ca.pem")

    def relay(connection, *_):
        with (
            suppress(OSError),
            context.wrap_socket(connection, server_side=True) as outer,
            socket.create_connection(temporal.address.split(":")) as inner,
        ):
            while True:
                source = select([outer, inner], [], [])[0][0]
                data = source.recv(65_536)
                if not data:
                    return
                (inner if source is outer else outer).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), relay) as listener:
        listener.daemon_threads = True
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{listener.server_address[1]}"
        listener.shutdown()


def test_a_worker_and_its_client_use_mutual_tls(workers, temporal, certificates, make_deck):
    with behind_tls(temporal, certificates, mutual=True) as address:
        tls = 'ca_file = "ca.pem", cert_file = "client.pem", key_file = "client.key", server_name = "temporal.test"'
        settings = certificates / "skilldeck.toml"
        settings.write_text(settings.read_text().replace(f'"{temporal.address}"', f'"{address}", tls = {{ {tls} }}'))
        worker, deck = workers(), make_deck()
        assert runtime_of(deck).settings.temporal.address == address
        assert deck.call("where").output["pid"] == worker.pid


@pytest.mark.parametrize(
    "tls",
    [
        {"ca_file": "ca.pem", "server_name": "temporal.test"},
        {"ca_file": "ca.pem", "cert_file": "client.pem", "key_file": "client.key", "server_name": "other.test"},
        {"cert_file": "client.pem", "key_file": "client.key", "server_name": "temporal.test"},
    ],
    ids=["no certificate of ours", "another name", "an unknown authority"],
)
def test_a_failed_handshake_names_the_setting(temporal, certificates, make_deck, tls):
    with behind_tls(temporal, certificates, mutual=True) as address:
        deck = make_deck(temporal={"address": address, "tls": tls})
        with pytest.raises(SkilldeckError, match=r"with TLS.*`tls`"):
            deck.ask("hello")


@pytest.mark.parametrize(
    ("tls", "message"),
    [
        ({"ca_file": "missing.pem"}, "missing.pem: The file cannot be read"),
        ({"ca_file": "binary.der"}, "binary.der: The file is not in PEM format"),
        ({"cert_file": "client.pem"}, "only one of `cert_file` and `key_file`"),
    ],
)
def test_a_bad_file_is_named(make_deck, tmp_path, tls, message):
    (tmp_path / "binary.der").write_bytes(b"\x30\x82")
    with pytest.raises(SkilldeckError, match=message):
        make_deck(temporal={"address": f"127.0.0.1:{free_port()}", "tls": tls}).ask("hello")


def test_only_a_key_that_is_not_empty_turns_tls_on(workers, make_deck, monkeypatch):
    monkeypatch.setenv("TEMPORAL_API_KEY", "")
    workers()
    assert make_deck().call("where").status == "done"
    monkeypatch.setenv("TEMPORAL_API_KEY", "made-up")
    with pytest.raises(SkilldeckError, match="TLS is on because TEMPORAL_API_KEY is set"):
        make_deck().call("where")
    assert make_deck(temporal={"tls": False}).call("where").status == "done"
