# From the repository's root: docker build --file deploy/Dockerfile --tag wayfold:0.1.0 .
FROM python:3.15-slim AS build
COPY pyproject.toml README.md /source/
COPY src /source/src
COPY schemas /source/schemas
COPY core /source/core
COPY stream_app /source/stream_app
COPY deploy/build-kernels.sh /source/
COPY deploy/wayfold.sh /opt/wayfold/bin/wayfold
RUN python -m venv /opt/wayfold/venv \
    && /opt/wayfold/venv/bin/pip install --no-cache-dir '/source[avro]' \
    && /source/build-kernels.sh /opt/wayfold

FROM python:3.15-slim
RUN useradd --uid 10001 --no-log-init --no-create-home wayfold \
    && install --directory --owner wayfold --mode 700 /data
COPY --from=build /opt/wayfold /opt/wayfold
ENV PATH=/opt/wayfold/bin:/opt/wayfold/venv/bin:$PATH \
    WAYFOLD_HOST=0.0.0.0 \
    WAYFOLD_PORT=6066
USER 10001
WORKDIR /data
EXPOSE 6066
HEALTHCHECK --interval=15s --start-period=30s \
    CMD ["python", "-c", "import os, urllib.request as r; r.urlopen(f'http://127.0.0.1:{os.environ[\"WAYFOLD_PORT\"]}/healthz')"]
ENTRYPOINT ["wayfold"]
CMD ["serve", "--data-dir", "/data"]
