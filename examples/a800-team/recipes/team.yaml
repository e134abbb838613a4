extends: cuda-a800
description: vLLM for the A800 with a start script, a company CA, more packages and no root

requirements: [../requirements.txt]
workdir: /app
files:
  ../start.sh: /app/
  ../company-ca.crt: /usr/local/share/ca-certificates/
steps:
  - update-ca-certificates
  - useradd --create-home --uid 1000 app
user: app
labels:
  com.example.team: search
env:
  # Python's HTTP clients would otherwise trust only the bundle that they ship.
  SSL_CERT_FILE: /etc/ssl/certs/ca-certificates.crt
  REQUESTS_CA_BUNDLE: /etc/ssl/certs/ca-certificates.crt

server: vllm
entrypoint: [/app/start.sh]
command: [/model]
