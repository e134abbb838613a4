"""The client reaches a server on each kind of address that its command line can name."""

import ssl
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import UnixStreamServer

import pytest
import trustme

from builder.agent.sealing.endpoint import Endpoint
from builder.locations import SearchPath
from builder.profiles.server import Server


def endpoint_of(name, *words):
    profile = Server.named(name, SearchPath.default())
    return Endpoint.of_command(profile.parse_command(words), profile.model_dump())


class Healthy(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")


def test_each_server_has_its_own_default_port():
    assert endpoint_of("vllm", "vllm", "serve", "/model").port == 8000
    assert endpoint_of("sglang", "python3", "-m", "sglang.launch_server").port == 30000
    assert endpoint_of("sglang", "/start.sh").port == 8000


@pytest.mark.parametrize("kind", ["tls", "unix socket"])
def test_it_is_reached(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A socket's path must be short.
    if kind == "tls":
        server = HTTPServer(("127.0.0.1", 0), Healthy)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        trustme.CA().issue_cert("llm.example.com").configure_cert(context)
        server.socket = context.wrap_socket(server.socket, server_side=True)
        flags = ["--port", str(server.server_port), "--ssl-certfile", "/certificate"]
    else:
        server, flags = UnixStreamServer("socket", Healthy), ["--uds", "socket"]
    with server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with closing(endpoint_of("vllm", "vllm", "serve", *flags).connect(10)) as connection:
            connection.request("GET", "/health")
            assert connection.getresponse().status == 200
