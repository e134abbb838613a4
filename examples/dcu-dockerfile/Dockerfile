# A team's existing Dockerfile. It knows nothing of builder.
ARG BASE
FROM ${BASE}

ARG TEAM=unknown
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends tzdata \
 && rm -rf /var/lib/apt/lists/*
ENV TZ=Asia/Shanghai
LABEL com.example.team=${TEAM}

WORKDIR /workspace
COPY app/ ./
RUN chmod -R a+rX . && chmod 755 start.sh
ENTRYPOINT ["/workspace/start.sh"]
CMD ["/model"]
