# Build it in a folder that holds the Linux wheel: docker build --tag proviso:0.1.0 .
FROM python:3.13-slim
RUN apt-get update && apt-get install --yes --no-install-recommends nodejs npm && rm -rf /var/lib/apt/lists/*
COPY proviso-*.whl /tmp/
RUN pip install --no-cache-dir /tmp/proviso-*.whl && useradd --create-home --uid 1000 proviso
USER 1000
# Installs Z3 and the default solc, so that each pod need not.
RUN proviso doctor
