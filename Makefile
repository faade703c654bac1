PREFIX  ?= $(HOME)/.local
PYTHON  ?= python3
COMMIT  := $(shell git describe --always --dirty --abbrev=12 --exclude='*' 2>/dev/null)
BUILD   := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.commit=$(COMMIT)'

PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
RELEASE    = $(shell sed -n 's/^const release = "\(.*\)"/\1/p' cmd/feature-factory/version.go)
SHA256     = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

LINT_VERSION := v2.15.0
LINT     := .tools/golangci-lint-$(LINT_VERSION)/golangci-lint
REPOWIRE := .tools/repowire/installed

.PHONY: build demo test test-short test-prime chaos bench fuzz lint install dist

build:
	$(BUILD) -o bin/feature-factory ./cmd/feature-factory

# ARGS=--issue shows an issue going from its label to a green pull request.
demo: build
	bin/feature-factory demo $(ARGS)

# Most tests wait for another process, so more of them run at once than there are cores.
test: $(REPOWIRE)
	go test -race -count=1 -timeout 30m -parallel 6 ./...

# This needs only Go and git. It leaves out the slow tests, and those that run another program.
test-short:
	go test -short ./...

# This tests against the real Prime Agent, with a scripted model, so it needs no keys and costs nothing.
# If FACTORY_CLI is the absolute path of the feature skill's factory.js, that model drives the real CLI too.
# PRIME_AGENT_KERNEL_PYTHON, the Python of an installed kernel, spares each test making its own.
test-prime: $(REPOWIRE)
	@test -n "$$PRIME_AGENT_BIN" || { \
		echo 'Name the Prime Agent to test: make test-prime PRIME_AGENT_BIN=prime-agent' >&2; exit 1; }
	go test -tags realprime -count=1 -timeout 30m -parallel 4 -run '^TestReal' ./...

# SEED=0 draws a seed, and prints it. OUTAGE is how long the service is left down, suspended or
# without disk; it must be well over the 15 s by which a run may pass a cap.
chaos: SEED ?= 0
chaos: RUNS ?= 200
chaos: OUTAGE ?= 25s
chaos: $(REPOWIRE)
	go test -count=1 -timeout 30m -parallel 3 -v ./cmd/feature-factory/e2e/chaos \
		-chaos.seed=$(SEED) -chaos.runs=$(RUNS) -chaos.outage=$(OUTAGE) -chaos.edits

# ROW=idle measures only the rows of that subtest. CHURN is how many runs go through one process.
bench: CHURN ?= 10000
bench: $(REPOWIRE)
	go test -tags bench -count=1 -timeout 90m -v -run '^TestBench$$/($(ROW))' ./cmd/feature-factory/e2e/bench -churn=$(CHURN)

# go test fuzzes one target at a time. FUZZTIME may be a span, but one that runs out
# can be reported as "context deadline exceeded" with no failing input, so the default is a count.
fuzz: FUZZTIME ?= 50000x
fuzz:
	@set -e; for file in $$(grep -rl --include='*_test.go' '^func Fuzz' *); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\).*/\1/p' $$file); do \
			echo "$$target"; go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) ./$$(dirname $$file); \
		done; \
	done

lint: $(LINT)
	go vet -tags bench,realprime ./...
	$(LINT) run

# The binary is renamed into place, so that a running service keeps the one that it started with.
install: build
	mkdir -p '$(PREFIX)/bin'
	cp bin/feature-factory '$(PREFIX)/bin/.feature-factory.new'
	mv '$(PREFIX)/bin/.feature-factory.new' '$(PREFIX)/bin/feature-factory'
	@case ":$$PATH:" in *':$(PREFIX)/bin:'* | *':$(PREFIX)/bin/:'*) ;; *) \
		echo '$(PREFIX)/bin is not on PATH. Add this to your shell profile: export PATH="$(PREFIX)/bin:$$PATH"';; esac

# COPYFILE_DISABLE keeps macOS's tar from adding ._ files.
dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=feature-factory-$(RELEASE)-$$platform; \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(BUILD) -o dist/$$name/feature-factory ./cmd/feature-factory; \
		cp -R LICENSE docs $(wildcard README.md) dist/$$name; \
		COPYFILE_DISABLE=1 tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $(SHA256) *.tar.gz >SHA256SUMS

$(LINT):
	GOBIN='$(abspath $(@D))' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

$(REPOWIRE): mesh/meshtest/requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "The tests run repowire 0.17, which crashes on Python older than 3.11." >&2; \
		echo "$(PYTHON) is: $$($(PYTHON) --version 2>&1)" >&2; \
		echo "Name a newer one: make test PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet -r $<
	touch $@
