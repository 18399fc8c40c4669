# An image that runs `equitri serve`. docs/operating/one-machine.md says how to start it.
# Untried: no Docker engine was at hand, so it has been linted and never built.

FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --profile shipped --package equitri

# The public certificate authorities and the time zones are inside the program.
FROM debian:bookworm-slim
RUN useradd --system --uid 10001 equitri && install -d -o equitri -m 0700 /var/lib/equitri
COPY --from=build /source/target/shipped/equitri /usr/local/bin/equitri
USER 10001
VOLUME /var/lib/equitri
EXPOSE 8080
ENTRYPOINT ["equitri"]
CMD ["serve", "--config", "/etc/equitri/equitri.toml", "--data", "/var/lib/equitri/data", "--listen", "0.0.0.0:8080"]
