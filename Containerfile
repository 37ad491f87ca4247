# `cargo xtask image` puts a folder in this stage's place, and builds the rest.
FROM docker.io/library/rust:1.95-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p headcount && image/rootfs.sh target/release/headcount /rootfs

FROM scratch
COPY --from=build /rootfs /
ENV PATH=/usr/local/bin
USER 65532:65532
EXPOSE 8470
ENTRYPOINT ["headcount"]
CMD ["--help"]
