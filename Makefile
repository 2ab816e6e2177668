VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
BINDIR ?= $(or $(shell go env GOBIN),$(firstword $(subst :, ,$(shell go env GOPATH)))/bin)
PACKAGES ?= ./...
FUZZTIME ?= 1m
SCALE ?= 1

GO_BUILD = go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'
GO_CHAOS = CHAOS_SCALE=$(SCALE) go test -tags chaos -count 1 -p 1 -parallel 1 -timeout 3h -v

.DEFAULT_GOAL := help
.PHONY: help run build install dist test lint chaos soak bench fuzz up down clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  make %-8s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

run: build ## Serve with SQLite and the local inbox (flags go in ARGS)
	@bin/mensajero $(ARGS)

build: ## Build bin/mensajero
	CGO_ENABLED=0 $(GO_BUILD) -o bin/mensajero ./cmd/server

install: build ## Copy the program to BINDIR, by default Go's bin folder
	install -d '$(DESTDIR)$(BINDIR)'
	install -m 755 bin/mensajero '$(DESTDIR)$(BINDIR)/mensajero'

dist: ## Build archives for Linux, macOS and Windows, with checksums, in dist/
	@scripts/dist '$(VERSION)' $(GO_BUILD)

test: ## Run the tests with the race detector (narrow them with PACKAGES and ARGS)
	@scripts/test $(PACKAGES) $(ARGS)

lint: ## Run golangci-lint and, unless PACKAGES narrows it, ESLint and tsc
	@linter=$$(scripts/provide golangci-lint) && "$$linter" run $(PACKAGES)
	@[ '$(PACKAGES)' != ./... ] || scripts/lint-js

chaos: ## Run the long fault and cluster tests and print their figures (SCALE=0.1 shortens them)
	@scripts/provide mongod >/dev/null || true
	$(GO_CHAOS) ./test/faults ./test/cluster ./test/upgrade ./test/storage ./test/relays ./test/teams ./test/soak $(ARGS)

soak: ## Run only the last part of chaos: a million messages through 200 faults, on each store
	@scripts/provide mongod >/dev/null || true
	$(GO_CHAOS) ./test/soak $(ARGS)

bench: ## Measure rate, latency and memory against a plain baseline (flags go in ARGS)
	@scripts/provide mongod >/dev/null || true
	go run ./bench $(ARGS)

fuzz: ## Run each fuzz test for FUZZTIME
	@scripts/fuzz $(FUZZTIME) $(PACKAGES)

up: ## Start the local stack with Docker Compose
	docker compose up --build --detach --wait

down: ## Stop the local stack, keeping its volumes
	docker compose down

clean: ## Remove bin/, dist/, .tools/ and node_modules/, but not data/
	rm -rf bin dist .tools node_modules
