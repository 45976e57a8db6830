# The extras to install besides mcp, such as "ocr,openai".
ARG EXTRAS=ocr

# Chroma's own image runs as root. This is the same server run as an unprivileged user.
FROM chromadb/chroma:1.5.9 AS chroma
USER root
RUN mkdir -p /data && chown 10001:10001 /data
USER 10001:10001


FROM python:3.12.16-slim-bookworm AS build
ARG EXTRAS
COPY . /src
RUN python -m venv /opt/dropdex \
    && /opt/dropdex/bin/pip install --no-cache-dir -c /src/constraints.txt "/src[mcp${EXTRAS:+,$EXTRAS}]"


FROM python:3.12.16-slim-bookworm AS dropdex
# This user reads knowledge/, and writes facts to it. Give it the id of the folder's owner.
# The id may be one that the base image already has, such as 0.
ARG USER_ID=1000
ARG EXTRAS
RUN useradd --create-home --no-log-init --non-unique --uid "$USER_ID" dropdex \
    && install -d -o dropdex -g dropdex -m 700 /project /project/.dropdex /project/knowledge
COPY --from=build /opt/dropdex /opt/dropdex
# With a shared id, HOME would otherwise be the other user's.
ENV HOME=/home/dropdex PATH=/opt/dropdex/bin:$PATH PYTHONUNBUFFERED=1
USER dropdex
WORKDIR /project
# Fetch the default model into the user's cache and build its graph, so that a start needs no network.
RUN python -c "from dropdex import embedders as e; from dropdex.config.loader import load_settings; \
s = load_settings(); pin = e.describe(s); e.prepare(pin, s); e.load(pin, s)"
# With the list of extras, a remedy can say how to build an image with one more.
ENV DROPDEX_LISTEN=0.0.0.0:3767 DROPDEX_IMAGE_EXTRAS=$EXTRAS
EXPOSE 3767
CMD ["dropdex", "up"]
