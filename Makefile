HOST := --locked -p wadmit
# One selection for every crate, so that they share one build of each dependency. It is the
# same build as the host's alone, while no other crate turns on a feature that the host lacks.
ALL := --locked --workspace --all-features
LOCAL := deploy/local
# The profile of the benchmarks and `soak`. PROFILE=release measures what `make build` gives.
MEASURED := $(or $(PROFILE),dist)
# PGO=wadmit.profdata has a build optimised by that record of the hot code, which is made if it is missing.
GUIDED := $(if $(PGO),CARGO_ENCODED_RUSTFLAGS="-Cprofile-use=$(abspath $(PGO))")
# So that a run can be repeated. Plain `cargo test` draws new cases each time.
export PROPTEST_RNG_SEED ?= 1

.PHONY: build dist image install-test plugins check test test-core test-nodes test-upgrade differential lint lint-code demo bench bench-lookups soak fuzz
.NOTPARALLEL:

# target/release/wadmit and target/plugins/<name>.wasm. PROFILE=dist optimises the whole program.
build: plugins $(PGO)
	$(GUIDED) cargo build $(HOST) --profile $(or $(PROFILE),release) --target-dir target

# An archive of both, the chart and shell completions, in target/dist.
dist:
	$(MAKE) build PROFILE=dist
	deploy/dist.sh target/dist/wadmit target/dist

# The container image, named IMAGE. The other variables are the Dockerfile's arguments.
image: $(PGO)
	docker build -f deploy/Dockerfile -t "$(or $(IMAGE),wadmit)" \
	  $(foreach name,PROFILE PGO BUILDER_IMAGE RUNTIME_IMAGE,$(if $($(name)),--build-arg "$(name)=$($(name))")) .

%.profdata:
	$(LOCAL)/pgo.sh "$@"

# Too slow for `make test`: it compiles the host once more, for release.
install-test:
	$(LOCAL)/install-test.sh

plugins:
	$(LOCAL)/modules.sh plugins

# Format, lints and every test that needs no control plane. The tests spend much of their time
# waiting, so more of them run at once than there are cores.
check: lint-code
	$(LOCAL)/modules.sh plugins guests
	RUST_TEST_THREADS=$${RUST_TEST_THREADS:-$$((4 * $$(nproc)))} cargo test $(ALL) --exclude wadmit-e2e --no-fail-fast

# The guard, the config and the rest of host/core, without wasmtime or a Kubernetes client.
test-core:
	cargo test --locked -p wadmit-core

lint-code:
	cargo fmt --all --check
	rustfmt --check --edition 2024 fuzz/runner/main.rs
	cargo clippy $(ALL) --all-targets -- -D warnings
	$(LOCAL)/modules.sh lint

# Also Go, JavaScript and Rego, what needs Kubewarden's SDK or cargo-deny, the node and upgrade tests, the shell scripts and workflows.
lint: lint-code
	cargo clippy $(ALL) --test nodes --test upgrade -- -D warnings
	$(LOCAL)/modules.sh lint-policies lint-go lint-js lint-rego
	PATH="$$($(LOCAL)/tools.sh licences):$$PATH" cargo-deny --locked check licenses
	PATH="$$($(LOCAL)/tools.sh linters):$$PATH" && actionlint .github/workflows/* && \
	  shellcheck .ci/run $$(find . -name target -prune -o -name .tools -prune -o -name '*.sh' -print)

# Tools come first, so that a missing one stops the run before the long compile.
test:
	$(LOCAL)/tools.sh all
	$(MAKE) lint
	$(LOCAL)/modules.sh plugins guests
	cargo test $(ALL) --no-fail-fast

# The image and the chart on real kubelets. Needs Docker. Each test has a cluster and mostly waits,
# so they all run at once. See docs/nodes.md.
test-nodes:
	cargo test $(ALL) --test nodes -- --test-threads=3 --show-output

# Replicas of the last release beside this tree's. RELEASED names its binary, and spares building it.
RELEASED = target/release-0.1.0/target/debug/wadmit
test-upgrade: $(RELEASED)
	WADMIT_RELEASED="$(abspath $(RELEASED))" cargo test $(ALL) --test upgrade -- --show-output

target/release-0.1.0/target/debug/wadmit:
	mkdir -p target/release-0.1.0
	git archive 18dd324 | tar -x -C target/release-0.1.0
	cd target/release-0.1.0 && cargo build $(HOST) --target-dir target

# The guard beside the API server of the oldest and the newest Kubernetes that it knows. SEED draws
# other cases. A lazier garbage collector saves the API server much of its time.
differential: export DIFFERENTIAL_CASES = $(or $(CASES),100000)
differential: export DIFFERENTIAL_SEED = $(or $(SEED),1)
differential: export GOGC = 400
differential:
	for set in $(or $(KUBE),kube_oldest kube); do \
	  assets=$$($(LOCAL)/tools.sh $$set) && \
	  KUBEBUILDER_ASSETS=$${assets%%:*} cargo test $(ALL) --test e2e guard::differential -- --nocapture || failed=1; \
	done; [ -z "$$failed" ]

# It goes on from what `make build` or the tests have built, or else takes the quickest build.
demo: BUILT = $(firstword $(patsubst target/%/wadmit,%,$(wildcard target/release/wadmit target/debug/wadmit)) demo)
demo:
	$(LOCAL)/tools.sh kube >/dev/null
	$(LOCAL)/modules.sh plugins/image-mirror guests/scripted
	cargo build $(HOST) --profile $(BUILT:debug=dev) --target-dir target
	$(LOCAL)/demo.sh target/$(BUILT)/wadmit

# Figures for docs/performance.md. POLICY_SERVER is the path of Kubewarden's, to measure it too.
bench: KUBEWARDEN = $(if $(POLICY_SERVER),--policy-server "$(POLICY_SERVER)")
bench: bench-programs
	$(LOCAL)/modules.sh policies policies-release languages
	target/$(MEASURED)/wadmit-bench compare $(KUBEWARDEN) $(BENCH_FLAGS)
	target/$(MEASURED)/wadmit-bench footprint $(KUBEWARDEN)
	target/$(MEASURED)/wadmit-bench pods
	target/$(MEASURED)/wadmit-bench isolation
	target/$(MEASURED)/wadmit-bench loading
	target/$(MEASURED)/wadmit-bench cache

# Needs Docker, for a memory cap that the kernel enforces.
soak: bench-programs
	target/$(MEASURED)/wadmit-bench stress
	target/$(MEASURED)/wadmit-bench soak

.PHONY: bench-programs
bench-programs: $(PGO)
	$(LOCAL)/modules.sh plugins guests
	$(GUIDED) cargo build $(HOST) -p wadmit-bench --profile $(MEASURED) --target-dir target

# The memory and speed of the lookup cache with 5,000 nodes and with 50,000 Ingresses.
# PROFILE=dev spares the optimised build, and KIND=nodes or KIND=ingresses measures one of them.
bench-lookups:
	cargo bench $(HOST) --bench lookups --profile $(MEASURED) -- $(KIND)

# The parsers of what tenants, plugins and operators write, for FUZZ_SECONDS each. Needs a C++ compiler.
fuzz:
	fuzz/run.sh
