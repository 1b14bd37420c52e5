PACKAGES     := ./... ./test/...
WITH_SERVERS := deploy/servers.sh go run ./pkg/servers/cmd/with-servers
TEST         := deploy/test-tools.sh $(WITH_SERVERS) go test -race -count=1 -timeout=8m -parallel=4 $(PACKAGES)
GOLANGCI     := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

.PHONY: help demo drill build test test-all bench release lint

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-9s %s\n", $$1, $$2 }' Makefile

demo: build ## Run a sample sale on private servers, until Ctrl-C
	@deploy/servers.sh bin/seckill demo

drill: build ## Break a private stack under load in every way, and check the promises
	@deploy/servers.sh bin/seckill-drill chaos --report bin/drill.html

build: ## Build the programs into bin/
	go build -o bin/ ./services/...

test: ## Run the tests, with the race detector, on private servers
	$(TEST)

test-all: ## Run those and the long drills, on conda-forge's servers, then on Debian's
	SERVERS=conda $(TEST) -tags=long -timeout=30m -p=1
	SERVERS=debian $(TEST) -tags=long -timeout=30m -p=1

bench: ## Time the service and pkg/ beside their yardsticks; run nothing else meanwhile
	$(WITH_SERVERS) go test -run='^$$' -bench=. -benchtime=1x -timeout=30m ./test/bench

release: ## Build archives for Linux and macOS into dist/
	deploy/release.sh

lint: ## Run go vet and golangci-lint on all code
	go vet $(PACKAGES)
	$(GOLANGCI) run $(PACKAGES)
