# From the root of a clone: docker build -f deploy/container/Dockerfile -t osmtide .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path crates/osmtide --root /installed

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 999 --create-home --home-dir /data osmtide
COPY --from=build /installed/bin/osmtide /usr/local/bin/
COPY deploy/container/osmtide.toml /etc/osmtide.toml
USER osmtide
VOLUME /data
EXPOSE 9187
# Nothing listens until the store has been downloaded and imported.
HEALTHCHECK --start-period=6h CMD ["osmtide", "health", "9187"]
ENTRYPOINT ["osmtide"]
CMD ["follow", "--config", "/etc/osmtide.toml", "--listen", "0.0.0.0:9187"]
