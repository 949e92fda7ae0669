GO ?= go
GOLANGCI_LINT ?= golangci-lint
PYTHON ?= python3
# Where `make install` puts the program: go install's folder unless PREFIX is given.
BINDIR ?= $(if $(PREFIX),$(PREFIX)/bin,$(or $(shell $(GO) env GOBIN),$(shell $(GO) env GOPATH)/bin))

.PHONY: build install test test-arm64 cross lint lint-python bench clean

build:
	$(if $(CUDA_FOUND),$(CUDA_GO) build -tags cuda,$(GO) build) -o bin/ridgeless ./cmd/ridgeless
	@echo "built bin/ridgeless $(if $(CUDA_FOUND),with CUDA,for the CPU only: no CUDA headers were found (make cuda fetches them))"

install: build
	mkdir -p "$(DESTDIR)$(BINDIR)"
	install bin/ridgeless "$(DESTDIR)$(BINDIR)/ridgeless"

test:
	$(GO) test ./...

# The NEON kernels, under Debian's qemu-user-static.
test-arm64:
	GOARCH=arm64 CGO_ENABLED=0 $(GO) test -exec qemu-aarch64-static -run /NEON ./kernels

cross:
	CGO_ENABLED=0 GOOS=linux GOARCH=amd64 $(GO) build ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 $(GO) build ./...
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 $(GO) build ./...

lint:
	$(GO) vet ./...
	$(GOLANGCI_LINT) run --allow-parallel-runners ./...

lint-python:
	cd bench/peers && $(PYTHON) -m ruff check . && $(PYTHON) -m ruff format --check . && $(PYTHON) -m mypy .

bench: build
	bin/ridgeless bench

clean:
	rm -rf bin build

include backend/internal/cuda/cuda.mk
include bench/gpucheck/gpucheck.mk
