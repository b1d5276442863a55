VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
COMPOSE   ?= $(shell docker compose version >/dev/null 2>&1 && echo docker compose || echo docker-compose)
SHA256    ?= $(shell command -v sha256sum || echo shasum -a 256)

# The packages whose goroutines share the state that keeps IDs unique.
RACE = ./cluster ./fsm ./snowflake ./client ./internal/buffer ./internal/issuer ./internal/resp

BUILD = go build -ldflags '-s -w -X main.version=$(VERSION)'
export CGO_ENABLED = 0

.PHONY: build run test race lint chaos stability bench test-packaging image-files up down dist clean help

build: ## Build bin/raftid
	$(BUILD) -o bin/raftid ./cmd/raftid

run: build ## Run three nodes on this machine, with their data in .raftid
	bin/raftid dev $(ARGS)

# Go's test cache does not see the binary that some tests build. The fault
# tests come last and alone, since they load every core.
test: ## Run the tests; those that need a missing outside tool are skipped
	go test -count=1 $(ARGS) $$(go list ./... | grep -v '/internal/chaos$$')
	go test -count=1 $(ARGS) ./internal/chaos

race: ## Test the concurrent core under the race detector (needs a C compiler)
	CGO_ENABLED=1 go test -race $(ARGS) $(RACE)

lint: ## Run golangci-lint v2
	golangci-lint run

chaos: ## Inject faults into real processes and check every ID
	go test -count=1 -timeout 60m -v ./internal/chaos -run TestMix -faults 500 -ids 100000000 $(ARGS)

stability: ## Check that a busy machine causes no election
	go test -count=1 -timeout 20m -v ./internal/chaos -run TestBusyMachine -stability 10m $(ARGS)

bench: ## Measure raftid beside the systems that it replaces
	go run ./internal/bench/compare $(ARGS)

test-packaging: ## Test the archives, `go install` and the containers (needs Docker)
	go test -count=1 -timeout 30m -tags packaging ./internal/drills/packaging -platforms '$(PLATFORMS)' $(ARGS)

# The binary is built here, for the engine's processor, so no image is pulled.
image-files:
	mkdir -p bin/image/data
	arch=$$(docker version --format '{{.Server.Arch}}') && \
		GOOS=linux GOARCH=$$arch $(BUILD) -o bin/image/bin/raftid ./cmd/raftid

.env:
	@secret=$$(go run ./cmd/raftid secret) && token=$$(go run ./cmd/raftid secret) && umask 077 && \
		printf 'RAFTID_SECRET=%s\nRAFTID_TOKEN=%s\n' "$$secret" "$$token" > $@

# With one image built first, the other two come from the cache.
up: image-files .env ## Run three nodes in Docker
	$(COMPOSE) build n1
	$(COMPOSE) up --build --detach
	$(COMPOSE) exec -T n1 raftid health --wait 60s --server http://n1:7701,http://n2:7701,http://n3:7701
	@printf '\nThree nodes are ready. The admin token is in .env. Draw an ID:\n\n'
	@echo "  . ./.env && curl -X POST -H \"Authorization: Bearer \$$RAFTID_TOKEN\" 'http://$$($(COMPOSE) port n1 7701)/v1/sequences/demo/next?start=1'"

down: .env ## Stop the containers and keep their data; ARGS=--volumes deletes it
	$(COMPOSE) down $(ARGS)

dist: build ## Write the release archives and their checksums to dist
	rm -rf dist
	mkdir -p dist/common/completions dist/common/deploy
	cp -R LICENSE README.md CHANGELOG.md docs examples dist/common
	rm dist/common/examples/*_test.go
	cp deploy/raftid.service deploy/alerts.yml dist/common/deploy
	bin/raftid completion bash > dist/common/completions/raftid.bash
	bin/raftid completion zsh > dist/common/completions/_raftid
	bin/raftid completion fish > dist/common/completions/raftid.fish
	set -e; for platform in $(PLATFORMS); do \
		name=raftid_$(VERSION)_$$platform; \
		cp -R dist/common dist/$$name; \
		GOOS=$${platform%_*} GOARCH=$${platform#*_} $(BUILD) -trimpath -o dist/$$name/raftid ./cmd/raftid; \
		tar -czf dist/$$name.tar.gz -C dist $$name; \
		rm -r dist/$$name; \
	done
	rm -r dist/common
	cd dist && $(SHA256) *.tar.gz > SHA256SUMS

clean: ## Remove what was built; data and secrets stay
	rm -rf bin dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-16s%s\n", $$1, $$2 }' Makefile
