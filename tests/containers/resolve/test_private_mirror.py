"""A mirror with a password and a company's CA, neither of which may stay in the image."""

import base64
import functools
import http.server
import ssl
import subprocess
import threading

import pytest

from tests.support.projects import output_of, python_base, write_wheel

PASSWORD = "s3cret-of-the-mirror"


class PrivateIndex(http.server.SimpleHTTPRequestHandler):
    def send_head(self):
        login = base64.b64encode(f"me:{PASSWORD}".encode()).decode()
        if self.headers["Authorization"] == f"Basic {login}":
            return super().send_head()
        return self.send_error(401)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mirror(tmp_path):
    """The folder that it serves, and the settings with which pip would use it."""
    ca, ca_key, cert, key = (tmp_path / name for name in ("ca.pem", "ca.key", "cert", "key"))
    new = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-days", "2"]
    subprocess.run([*new, "-subj", "/CN=ca", "-keyout", ca_key, "-out", ca], check=True)
    signed = ["-subj", "/CN=mirror", "-CA", ca, "-CAkey", ca_key, "-keyout", key, "-out", cert]
    signed += ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    subprocess.run([*new, *signed], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cert, key)

    (folder := tmp_path / "index").mkdir()
    handler = functools.partial(PrivateIndex, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"https://me:{PASSWORD}@127.0.0.1:{server.server_port}"
        yield folder, {"PIP_NO_INDEX": "0", "PIP_INDEX_URL": address, "PIP_CERT": ca}
        server.shutdown()


@pytest.mark.buildkit_first
def test_no_login_or_ca_stays_in_a_layer_or_log(project, engine, mirror):
    folder, settings = mirror
    (folder / "private").mkdir()
    write_wheel(folder / "private", "private", "1.0", source=f"# {project.tag}")
    project.recipe("packages: [private]", base=f"image: {python_base(engine)}")
    cache = project.root / "cache"
    ran = project.make("--debug", BUILDER_CACHE=cache, BUILDER_NETWORK="host", **settings)
    assert ran.status == 0, ran.stderr
    ask = "import private; print(private.VERSION)"
    assert output_of(engine, project.tag, "python3", "-c", ask) == "1.0\n"

    saved = subprocess.run([*engine.command, "save", project.tag], capture_output=True).stdout
    assert f"# {project.tag}".encode() in saved, "the layers must be readable as they are"
    kept = b"".join(file.read_bytes() for file in cache.rglob("*") if file.is_file())
    for secret in (PASSWORD, settings["PIP_CERT"].read_text().splitlines()[2]):
        assert secret not in ran.stdout + ran.stderr
        assert secret.encode() not in saved
        assert secret.encode() not in kept
