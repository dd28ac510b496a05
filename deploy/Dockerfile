# From the repository's root: docker build -f deploy/Dockerfile -t IMAGE .

# Needs Rust, a C compiler, bash, make, and clang or apt-get. Its glibc must be no newer than the runtime's.
ARG BUILDER_IMAGE=rust:1.95-trixie
# Needs glibc, libgcc and the public CA certificates (for registries), and no shell.
ARG RUNTIME_IMAGE=gcr.io/distroless/cc-debian13:nonroot

FROM ${BUILDER_IMAGE} AS build
# For the JavaScript engine of the script plugin.
RUN command -v clang || { apt-get update && apt-get install --yes --no-install-recommends clang; }
# Cargo's profile. `release` and `dev` build sooner and run slower.
ARG PROFILE=dist
# A record of the hot code to optimise by, as a path within the repository. `make image` makes it.
ARG PGO
WORKDIR /src
COPY . .
# Dropping target/ keeps gigabytes out of this layer.
RUN make build PROFILE="$PROFILE" PGO="$PGO" && mkdir /out && mv target/*/wadmit target/plugins /out && rm -r target

FROM ${RUNTIME_IMAGE}
COPY --from=build /out/wadmit /usr/local/bin/wadmit
COPY --from=build /out/plugins/ /plugins/
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["/usr/local/bin/wadmit"]
