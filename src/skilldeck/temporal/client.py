"""The connection to Temporal."""

import os
from pathlib import Path

from temporalio.client import Client
from temporalio.converter import DataConverter
from temporalio.service import TLSConfig

from skilldeck.core.errors import SkilldeckError
from skilldeck.core.settings import TemporalOptions, TlsOptions
from skilldeck.host.ports import Ports
from skilldeck.host.project import SETTINGS_NAME
from skilldeck.temporal.values import ByReference


def options_of(ports: Ports) -> TemporalOptions:
    if ports.settings.temporal is None:
        mend = f'Add a [temporal] table with `address = "127.0.0.1:7233"` to {SETTINGS_NAME}.'
        raise SkilldeckError("No Temporal address is set.", mend)
    return ports.settings.temporal


async def connect(ports: Ports, root: Path) -> Client:
    """Relative paths in the settings start at `root`."""
    options = options_of(ports)
    api_key = os.environ.get("TEMPORAL_API_KEY", "").strip() or None
    tls: bool | TLSConfig
    if isinstance(options.tls, TlsOptions):
        tls = _tls_config(options.tls, root)
    elif options.tls is None:
        tls = api_key is not None  # a key is not sent in the clear unless the settings say so
    else:
        tls = options.tls
    try:
        return await Client.connect(
            options.address,
            namespace=options.namespace,
            api_key=api_key,
            tls=tls,
            data_converter=DataConverter(payload_codec=ByReference(ports.store.database)),
        )
    except (RuntimeError, ValueError) as error:
        cause = f"Temporal cannot be reached at {options.address}, {'with' if tls else 'without'} TLS."
        mend = f"Start it, or correct `address` or `tls` under [temporal] in {SETTINGS_NAME}."
        if tls and options.tls is None:
            mend += " TLS is on because TEMPORAL_API_KEY is set."
        raise SkilldeckError(cause, mend) from error


def _tls_config(options: TlsOptions, root: Path) -> TLSConfig:
    if bool(options.cert_file) != bool(options.key_file):
        raise SkilldeckError("[temporal.tls] has only one of `cert_file` and `key_file`.", "Give both, or neither.")
    return TLSConfig(
        server_root_ca_cert=_read_pem(root, options.ca_file, "ca_file"),
        client_cert=_read_pem(root, options.cert_file, "cert_file"),
        client_private_key=_read_pem(root, options.key_file, "key_file"),
        domain=options.server_name,
    )


def _read_pem(root: Path, name: str | None, setting: str) -> bytes | None:
    if not name:
        return None
    path = root / Path(name).expanduser()
    mend = f"Correct `{setting}` under [temporal.tls] in {SETTINGS_NAME}."
    try:
        content = path.read_bytes()
    except OSError as error:
        raise SkilldeckError(f"The file cannot be read: {error.strerror}.", mend, file=path) from None
    if b"-----BEGIN " not in content:
        raise SkilldeckError("The file is not in PEM format.", mend, file=path)
    return content
