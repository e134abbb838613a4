"""Runs in an image: starts vLLM with the given arguments, and sends it two chat requests.

The server's log goes to stderr. The output is JSON: each status, and the launched kernels.
"""

import json
import os
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path

LAUNCHES, HIPCC_LOG = Path("/tmp/launches"), Path("/tmp/hipcc.log")
CHAT = {"model": "/model", "messages": [{"role": "user", "content": "Hello"}], "max_tokens": 4}
SCHEMA = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
GUIDED = {"type": "json_schema", "json_schema": {"name": "answer", "schema": SCHEMA}}


def send(path, body=None):
    connection = HTTPConnection("127.0.0.1", 8000)
    headers = {"Content-Type": "application/json"}
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
    return connection.getresponse().status


def is_healthy():
    try:
        return send("/health") == 200
    except ConnectionError:
        return False


variables = {
    "STANDIN_LAUNCHES": str(LAUNCHES),
    "STANDIN_HIPCC_LOG": str(HIPCC_LOG),  # vLLM does not log why a compile failed.
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
}
HIPCC_LOG.touch()
server = subprocess.Popen(
    ["vllm", "serve", "/model", "--host=127.0.0.1", *sys.argv[1:]],
    env={**os.environ, **variables, "PYTHONUNBUFFERED": "1"},
    stdout=sys.stderr,
)
while not is_healthy():
    if server.poll() is not None:
        sys.exit("the server ended before it was healthy")
    time.sleep(0.5)
statuses = [
    send("/v1/chat/completions", body) for body in (CHAT, {**CHAT, "response_format": GUIDED})
]
server.terminate()
server.wait()
print(HIPCC_LOG.read_text(), file=sys.stderr)
launches = " ".join(set(LAUNCHES.read_text().split()))
print(json.dumps({"statuses": statuses, "launches": launches}))
