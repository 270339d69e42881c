# Leaves out polars, which is most of a cold build.
WITHOUT_POLARS = --locked --no-default-features

.PHONY: survey demo test test-tables lint gate bench dist fuzz peers

# Contacts every server in the public registry. Pass flags in ARGS, such as ARGS="--contact you@example.org".
survey:
	cargo run $(WITHOUT_POLARS) --release -- survey $(ARGS)

demo:
	cargo build $(WITHOUT_POLARS) --workspace --bins
	rm -rf target/demo
	target/debug/census-testbed demo --census target/debug/mcp-census --out target/demo

test: peers
	cargo test $(WITHOUT_POLARS) --workspace

# The tests of `query` and Parquet, and those that run every command.
test-tables: peers
	cargo test --locked --workspace --test cli -- tables:: docs:: cli_conventions::
	cargo test --locked --workspace --doc -- tables/

lint:
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- --deny warnings
	cargo clippy $(WITHOUT_POLARS) --workspace --all-targets -- --deny warnings
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cargo clippy --manifest-path fuzz/Cargo.toml --target-dir target --locked --all-targets -- --deny warnings
	$(MAKE) -C tests/peers lint
	.ci/lint

# CENSUS_BASE names the commit to compare our rulesets with.
gate:
	cargo build $(WITHOUT_POLARS) --workspace --bins
	.ci/rulesets

# SUITES picks some, such as SUITES=scoring.
bench: peers
	cargo build --locked --release --workspace --bins
	target/release/census-bench --census target/release/mcp-census $(SUITES)

# Ten minutes on each parser. Needs cargo-fuzz.
fuzz:
	fuzz/run

dist:
	cargo build --locked --release
	scripts/dist target/release/mcp-census dist

peers:
	$(MAKE) -C tests/peers install
