# From the repository's root: docker build -f deploy/Dockerfile -t IMAGE .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN make build PROFILE=dist

# glibc and the public CA certificates (for registries); no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/target/dist/wadmit /usr/local/bin/wadmit
COPY --from=build /src/target/plugins/ /plugins/
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["/usr/local/bin/wadmit"]
