GO ?= go
GOLANGCI_LINT ?= golangci-lint
PYTHON ?= python3
# Where `make install` puts the program: go install's folder unless PREFIX is given.
BINDIR ?= $(if $(PREFIX),$(PREFIX)/bin,$(or $(shell $(GO) env GOBIN),$(shell $(GO) env GOPATH)/bin))

.PHONY: build install test test-arm64 cross lint lint-python bench clean
.PHONY: python python-in-place test-python test-python-cuda bench-python

build:
	$(if $(CUDA_FOUND),$(CUDA_GO) build -tags cuda,$(GO) build) -o bin/ridgeless ./cmd/ridgeless
	@echo "built bin/ridgeless $(if $(CUDA_FOUND),with CUDA,for the CPU only: no CUDA headers were found (make cuda fetches them))"

install: build
	mkdir -p "$(DESTDIR)$(BINDIR)"
	install bin/ridgeless "$(DESTDIR)$(BINDIR)/ridgeless"

test:
	$(GO) test ./...

# The library and the command of the Python package. Building a wheel runs this with another PYTHON_OUT.
# As a PIE, the command shares its compiled packages with the library.
PYTHON_OUT ?= build/_python
PYTHON_LDFLAGS ?=
PYTHON_GO_BUILD = $(if $(CUDA_FOUND),$(CUDA_GO) build -tags cuda,CGO_ENABLED=1 $(GO) build) \
	-trimpath -ldflags '-s -w $(PYTHON_LDFLAGS)'

python:
	$(PYTHON_GO_BUILD) -buildmode=c-shared -o "$(PYTHON_OUT)/libridgeless.so" ./cmd/libridgeless
	$(PYTHON_GO_BUILD) -buildmode=pie -o "$(PYTHON_OUT)/ridgeless" ./cmd/ridgeless

# The package is tested and timed in place, with its library beside it.
python-in-place: python
	install "$(PYTHON_OUT)/libridgeless.so" python/ridgeless/

# It needs pytest, NumPy, pandas and scikit-learn.
test-python: python-in-place
	$(PYTHON) -m pytest

bench-python: python-in-place
	$(PYTHON) python/benchmark.py

# The NEON kernels, under Debian's qemu-user-static. The large decompositions take minutes there, and reach no other kernel.
test-arm64:
	GOARCH=arm64 CGO_ENABLED=0 $(GO) test -exec qemu-aarch64-static -run /NEON -skip 'TestEigenAndSVD|WideBand|TestLargeLeastSquares' ./kernels

# Nothing is kept, and unoptimised code compiles in much less time.
COMPILE_ONLY = $(GO) build -gcflags='all=-N -l -dwarf=false' ./...

cross:
	CGO_ENABLED=0 GOOS=linux GOARCH=amd64 $(GO) build ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 $(COMPILE_ONLY)
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 $(COMPILE_ONLY)

lint:
	$(GO) vet ./...
	$(GOLANGCI_LINT) run --allow-parallel-runners ./...

lint-python:
	cd bench/peers && $(PYTHON) -m ruff check . && $(PYTHON) -m ruff format --check . && $(PYTHON) -m mypy .

bench: build
	bin/ridgeless bench

clean:
	rm -rf bin build dist python/ridgeless/libridgeless.so

include backend/internal/cuda/cuda.mk
include bench/gpucheck/gpucheck.mk

test-python-cuda: python-in-place $(CUDA_DOUBLE)/double.so
	$(CUDA_DOUBLE_ENVIRONMENT) RIDGELESS_TEST_BACKEND=cuda $(PYTHON) -m pytest python/tests/test_solvers.py
