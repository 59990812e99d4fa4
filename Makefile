export CGO_ENABLED := 0

PREFIX ?= $(HOME)/.local
DIR ?= .run
PROGRAMS := ./services/gate/cmd/... $(wildcard ./adapters/*/cmd/*)
PACKAGES := ./... ./e2e/...
TOOL := scripts/tool

.PHONY: build run install test test-race lint gen check-gen

build:
	go build -o bin/ $(PROGRAMS)

run: build
	@test -e "$(DIR)/interlock.yaml" || bin/interlock init "$(DIR)"
	bin/interlock up "$(DIR)" $(UP_FLAGS)

install: build
	mkdir -p "$(DESTDIR)$(PREFIX)/bin"
	install bin/interlock* "$(DESTDIR)$(PREFIX)/bin"

test:
	@scripts/test $(PACKAGES)

test-race:
	@CGO_ENABLED=1 scripts/test -race $(PACKAGES)

lint:
	go vet $(PACKAGES)
	$(TOOL) golangci-lint run $(PACKAGES)
	$(TOOL) buf lint
	$(TOOL) buf format --diff --exit-code proto
	$(TOOL) regal lint policies
	$(TOOL) shellcheck .ci/run scripts/*

gen:
	$(TOOL) buf generate

check-gen:
	scripts/check-gen
