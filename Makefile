PACKAGES     := ./... ./test/...
WITH_SERVERS := deploy/servers.sh go run ./pkg/servers/cmd/with-servers
GO_TEST      := go test -race -count=1 -timeout=30m -parallel=4
GOLANGCI     := go run -race=false github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.PHONY: help demo drill build test test-all bench release lint

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-9s %s\n", $$1, $$2 }' Makefile

demo: build ## Run a sample sale on private servers, until Ctrl-C
	@deploy/servers.sh bin/seckill demo

drill: build ## Break a private stack under load in every way, and check the promises
	@deploy/servers.sh bin/seckill-drill chaos --report bin/drill.html

build: ## Build the programs into bin/
	go build -o bin/ ./services/...

# The packages under test/ run whole deployments against the clock, so they take turns.
tests = deploy/test-tools.sh $(WITH_SERVERS) sh -c '$(GO_TEST) $(1) ./... && $(GO_TEST) $(1) -p=1 ./test/...'

test: ## Run the tests, with the race detector, on private servers
	$(call tests,-short)

test-all: ## Run those at full size, and the long drills, on conda-forge's servers and then on Debian's
	SERVERS=conda $(call tests,-tags=long)
	SERVERS=debian $(call tests,-tags=long)

bench: ## Time every path beside its yardstick; run nothing else meanwhile
	$(WITH_SERVERS) go test -run='^$$' -bench=. -benchtime=1x -timeout=30m ./test/bench

release: ## Build archives for Linux and macOS into dist/
	deploy/release.sh

# With -race, so that the tests find the packages compiled.
lint: export GOFLAGS += -race
lint: ## Run go vet and golangci-lint on all code
	go vet -tags=long $(PACKAGES)
	$(GOLANGCI) run --build-tags=long $(PACKAGES)
