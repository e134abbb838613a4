"""The agent's client, against a server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from builder.agent.guard import compile_log
from builder.agent.guard.device import BOOKKEEPING_SWITCH, SIMULATED_CARD
from builder.agent.sealing import client as client_module
from builder.agent.sealing.client import Client


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.gets += 1
        if self.server.gets <= self.server.most_gets:
            self.reply(self.server.health, {})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        usage = {"usage": {"completion_tokens": body.get("max_tokens")}}
        self.reply(500 if "response_format" in body else 200, usage)

    def reply(self, status, document):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.gets, server.most_gets, server.health = 0, 1000, 200
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def client(server, tmp_path, monkeypatch):
    monkeypatch.setenv(compile_log.VARIABLE, str(tmp_path / "log"))
    monkeypatch.setattr(Client, "locate_server", lambda self: True)
    profile = {"health_path": "/health", "key_variable": None}
    return Client({"server": profile, "endpoint": server.server_address, "timeout": 20}, tmp_path)


def send(client, *bodies):
    batch = [{"path": "/v1/completions", "body": body, "audio": None} for body in bodies]
    return client.send([batch], 0, 20)["results"][0]


def test_a_server_that_falls_silent_before_it_is_healthy_has_failed(server, client, monkeypatch):
    monkeypatch.setattr(client_module, "_SILENT_SECONDS", 0)
    server.health, server.most_gets = 503, 2
    assert client.wait_until_healthy() == {"failure": "stopped answering before it was healthy"}


def test_it_adds_up_the_tokens_of_a_batch(client):
    assert send(client, {"max_tokens": 3}, {"max_tokens": 14})["tokens"] == 17


@pytest.mark.parametrize(
    ("torch", "switch", "status"), [("2.10.0", "1", 500), ("2.10.0", "0", 200), ("2.8.0", "1", 200)]
)
def test_a_grammars_failure_is_excused_only_where_the_card_answers_zeros(
    client, monkeypatch, torch, switch, status
):
    monkeypatch.setattr(client_module.facts, "versions", lambda: {"torch": torch})
    monkeypatch.setenv(BOOKKEEPING_SWITCH, switch)
    assert send(client, {"response_format": {}})["status"] == 500
    monkeypatch.setenv(SIMULATED_CARD, "a card")
    assert send(client, {"response_format": {}})["status"] == status
