GOLANGCI_LINT_VERSION := 2.12.2
ACTIONLINT_VERSION := 1.7.12
SAMPLE_APISERVER_VERSION := v0.36.8
# The commit of the last release, whose Go API must keep working.
RELEASE := 84fcbf8
TAGS := slow,external,example

# The servers are built without cgo, and so share compiled packages with nothing that is built with it.
export CGO_ENABLED := 0

# GOFLAGS reaches the watchmatrix that the tests build too. A race in one of its workers must end it to be seen.
ifeq ($(RACE),1)
export CGO_ENABLED := 1
export GOFLAGS += -race -p=1
export GORACE := halt_on_error=1
endif

# quote keeps a variable one word for the shell, whatever it holds.
quote = '$(subst ','\'',$(1))'
flag = $(if $(strip $(2)),--$(1) $(call quote,$(2)))
RUN_FLAGS = $(call flag,k8s,$(K8S)) $(call flag,etcd,$(ETCD)) $(call flag,kine,$(KINE)) $(call flag,backend,$(BACKEND)) $(call flag,out,$(OUT)) \
	$(if $(filter-out 0 false no,$(STRICT)),--strict) $(ARGS)

.PHONY: help build e2e newest robustness incidents stacks clients client-releases controllers api-services test-unit test test-slow test-nightly test-browser test-kind bench bench-kind fuzz lint apidiff dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' Makefile
	@echo
	@echo '  e2e takes K8S, ETCD, KINE, BACKEND, OUT, STRICT=1 and ARGS: make e2e K8S=1.33 ETCD=3.5.12'
	@echo '  The tests take RACE=1, which needs a C compiler: make test RACE=1'

build: ## Build bin/watchmatrix
	go build -o bin/watchmatrix ./tools/watchmatrix

e2e: build ## Run the matrix: all 15 cells, or those of K8S and ETCD
	bin/watchmatrix run $(strip $(RUN_FLAGS))

newest: build ## Run the newest releases of Kubernetes and etcd, and kine
	bin/watchmatrix run --matrix matrix/newest.yaml $(strip $(RUN_FLAGS))

robustness: build ## Inject random faults under the newest releases, with new seeds
	bin/watchmatrix run --matrix matrix/robustness.yaml $(strip $(RUN_FLAGS))

incidents: build ## Reproduce five public incidents, each beside its fix
	bin/watchmatrix run --matrix matrix/incidents.yaml $(strip $(RUN_FLAGS))
	RUN_OUT=$(call quote,$(or $(OUT),_artifacts)) go test -tags external -count 1 -run '^TestIncidents' ./matrix

stacks: build ## Run stacks that fail in one part, each beside its fix
	bin/watchmatrix run --matrix matrix/stacks.yaml $(strip $(RUN_FLAGS))
	RUN_OUT=$(call quote,$(or $(OUT),_artifacts)) go test -tags external -count 1 -run '^TestStacks' ./matrix ./e2e/internal/process ./scenarios/internal/proxy

# The clients are installed outside the checkout, and the matrix files find them by this variable.
clients client-releases: export CLIENTS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/watchmatrix-clients

clients: build ## Make the table of real client libraries; needs micromamba
	e2e/examples/clients/install.sh e2e/examples/clients/current.yaml
	bin/watchmatrix run --matrix e2e/examples/clients/current.yaml $(strip $(RUN_FLAGS))
	RUN_OUT=$(call quote,$(or $(OUT),_artifacts)) go test -tags external -count 1 -run '^TestCurrent' ./e2e/examples/clients
	e2e/examples/clients/table.sh $(call quote,$(or $(OUT),_artifacts))/report.md docs/real-clients.md

client-releases: build ## Run client releases with known defects, each beside a sound one; needs micromamba
	e2e/examples/clients/install.sh e2e/examples/clients/releases.yaml
	bin/watchmatrix run --matrix e2e/examples/clients/releases.yaml --repeat 5 $(strip $(RUN_FLAGS))
	RUN_OUT=$(call quote,$(or $(OUT),_artifacts)) go test -tags external -count 1 -run '^TestReleases' ./e2e/examples/clients

controllers: build ## Run controllers with classic bugs, and their fixes; needs Python 3.10
	go build -o bin/example-controller ./e2e/examples/controllers/controller-runtime
	bin/watchmatrix run --matrix e2e/examples/controllers/matrix.yaml $(strip $(RUN_FLAGS))

# These flags are those of the servers, whose compiled packages it then shares.
bin/sample-apiserver: Makefile
	GOBIN=$(CURDIR)/bin go install -trimpath -gcflags=all=-dwarf=false k8s.io/sample-apiserver@$(SAMPLE_APISERVER_VERSION)

api-services: build bin/sample-apiserver ## Run Kubernetes' sample-apiserver, and a server with common mistakes; needs Python 3.10
	bin/watchmatrix run --matrix e2e/examples/apiservice/sample-apiserver.yaml $(strip $(RUN_FLAGS))
	bin/watchmatrix run --matrix e2e/examples/apiservice/mistakes.yaml $(strip $(RUN_FLAGS))

test-unit: ## Run the tests that start no server, in seconds
	go test -short ./...

test: ## Run the unit and integration tests; needs only Go
	go test -timeout 60m ./...

test-slow: ## Run the tests that take minutes, or need kcp
	go test -timeout 60m -tags slow -p 1 -run '^TestSlow' ./...

test-nightly: build ## Test check on real proxies and stores, and through transient faults, for hours; needs nginx, haproxy and Apache
	bin/watchmatrix fetch --etcd 3.5.12,3.5.21,3.6,3.6.8 --kine 0.14.6,0.17.6 --k8s 1.32,1.33,1.34,1.35,1.36
	go test -tags external -count 1 -timeout 250m -v -run '^TestNightly' ./tools/watchmatrix/integration

test-browser: ## Test the HTML report; needs Chromium or Chrome
	go test -tags external -run '^TestBrowser' ./tools/watchmatrix/internal/render

# The engine's network namespace has no way out, so all is fetched before.
test-kind: build bin/sample-apiserver ## Test real kind cells; needs root on Debian, and sets up Podman
	go mod download
	bin/watchmatrix fetch --k8s 1.33
	tools/with-podman.sh --k8s 1.36 go test -tags external -count 1 -timeout 60m -run '^TestOnKind' ./tools/watchmatrix/integration

bench: ## Measure speed and memory
	go test -tags slow -run '^$$' -bench . -benchtime 1x -p 1 -timeout 2h ./...

bench-kind: build ## Measure a kind cell; needs what test-kind needs
	go mod download
	bin/watchmatrix fetch --k8s 1.33
	tools/with-podman.sh --k8s 1.36 go test -tags external -run '^$$' -bench OnKind -benchtime 3x -timeout 60m ./tools/watchmatrix/integration

FUZZTIME ?= 3m
fuzz: ## Fuzz the readers of versions, matrix files and watch streams, for FUZZTIME each
	go test -run '^$$' -fuzz FuzzParseVersion -fuzztime $(FUZZTIME) ./matrix
	go test -run '^$$' -fuzz FuzzParseFile -fuzztime $(FUZZTIME) -fuzzminimizetime 10x ./matrix
	go test -run '^$$' -fuzz FuzzEventReader -fuzztime $(FUZZTIME) -fuzzminimizetime 10x ./scenarios/internal/wire

GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)
ACTIONLINT ?= go run github.com/rhysd/actionlint/cmd/actionlint@v$(ACTIONLINT_VERSION)
lint: ## Run go vet, golangci-lint and actionlint
	go vet -tags $(TAGS) ./...
	$(GOLANGCI_LINT) run
	$(ACTIONLINT)

apidiff: ## Check that the documented Go names are as in the last release
	tools/apidiff.sh $(RELEASE)

dist: ## Build release archives and their checksums into dist/
	tools/dist.sh
