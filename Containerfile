FROM rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p headcount

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/target/release/headcount /usr/local/bin/
USER 65532:65532
EXPOSE 8470
ENTRYPOINT ["headcount"]
CMD ["--help"]
