export CGO_ENABLED := 0
# The linter's cache keeps file paths, which are wrong for any other checkout.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/golangci-lint

PREFIX ?= $(HOME)/.local
BIN := bin
DIR := .run
PROGRAMS := ./services/gate/cmd/... $(wildcard ./adapters/*/cmd/*)
PACKAGES := ./... ./e2e/...
TOOL := scripts/tool
FAULTS := 200
SEED := 0
PARTS := .

.PHONY: build run demo install test safety test-race test-faults bench bench-quick lint lint-clients gen check-gen

# Outside the workspace, so that the programs are what `go install` gives, with a version.
build:
	GOWORK=off go build -o "$(BIN)/" $(PROGRAMS)

run: build
	@test -e "$(DIR)/interlock.yaml" || "$(BIN)/interlock" init "$(DIR)"
	@exec "$(BIN)/interlock" up "$(DIR)" $(UP_FLAGS)

demo: build
	@scripts/demo "$(BIN)"

install: build
	mkdir -p "$(DESTDIR)$(PREFIX)/bin"
	install "$(BIN)"/interlock* "$(DESTDIR)$(PREFIX)/bin"

test:
	@scripts/test -skip TestSafetyScenarios $(PACKAGES)
	@$(MAKE) --no-print-directory safety

# Run in its own folder, go test shows what a passing test prints.
safety:
	@cd e2e/safety && ../../scripts/test -run TestSafetyScenarios

test-race:
	@CGO_ENABLED=1 scripts/test -race $(PACKAGES)

# SEED=0 picks a seed, which the test prints.
test-faults:
	@scripts/test -v -timeout 0 ./e2e/faults -faults $(FAULTS) -seed $(SEED)

# PARTS picks from the benchmark by a regular expression, such as PARTS=Overload.
bench bench-quick:
	@go test -c -o "$(BIN)/bench.test" ./e2e/bench
	@"$(BIN)/bench.test" -test.run '^$$' -test.bench '$(PARTS)' -test.benchtime 1x $(BENCH_FLAGS)

bench-quick: PARTS := Headline
bench-quick: BENCH_FLAGS += -rounds 3 -round 1s

lint: lint-clients
	go vet $(PACKAGES)
	$(TOOL) golangci-lint run $(PACKAGES)
	$(TOOL) buf lint
	$(TOOL) buf format --diff --exit-code proto
	$(TOOL) regal lint policies
	$(TOOL) actionlint deploy/ci/policy.yml
	$(TOOL) shellcheck .ci/run scripts/*

lint-clients:
	cd sdk/python && for check in 'ruff check' 'ruff format --check' mypy; do ../../$(TOOL) sdk-python -m $$check || exit; done
	scripts/npm run --silent lint
	scripts/npm run --silent lint-console

gen:
	$(TOOL) buf generate
	scripts/gen-clients .

check-gen:
	scripts/check-gen
