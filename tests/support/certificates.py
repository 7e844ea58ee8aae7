"""Certificates that a test makes for its own servers."""

import ssl
import subprocess

from tests.support.processes import program


def server_context(folder, name):
    """Return a server's TLS context for a name such as DNS:a.invalid, and the file that makes a client trust it."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command = [program("openssl"), *options.split(), "-addext", f"subjectAltName={name}"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate
