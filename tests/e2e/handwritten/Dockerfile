# A serving image as one would write it by hand: the baseline for `verify` and the benchmarks.
# The two secrets carry the user's mirrors and CA bundle, and are not part of the comparison.
FROM scratch
ADD rootfs.tar /
ENV PATH=/opt/venv/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

RUN --mount=type=secret,id=env . /run/secrets/env \
 && echo "$BUILDER_APT_OPTIONS" >/tmp/apt.conf && export APT_CONFIG=/tmp/apt.conf \
 && apt-get update \
 && apt-get install -y --no-install-recommends gcc libc6-dev python3-dev python3-venv \
 && rm /tmp/apt.conf

RUN --mount=type=secret,id=env --mount=type=secret,id=ca.pem . /run/secrets/env \
 && export SSL_CERT_FILE=/run/secrets/ca.pem PIP_CERT=/run/secrets/ca.pem \
 && python3 -m venv /opt/venv \
 && pip install --no-cache-dir uv \
 && uv pip install --no-cache --python /opt/venv/bin/python vllm==0.19.1

ENTRYPOINT ["vllm", "serve"]
CMD ["/model"]
