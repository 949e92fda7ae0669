# `goreleaser release --snapshot --clean` builds every archive into build/release, on Linux x86-64.
version: 2
project_name: ridgeless
dist: build/release

builds:
  # Uses cgo, so it needs a glibc no older than that of the machine which built it.
  - id: cuda
    main: &main ./cmd/ridgeless
    tool: .ci/go-cuda
    tags: [cuda]
    targets: [linux_amd64_v1]
    # A snapshot keeps its paths, and so shares the build cache with the tests.
    flags: &flags ["{{ if not .IsSnapshot }}-trimpath{{ end }}"]
    ldflags: &ldflags ["-s -w -X github.com/ridgeless/ridgeless/experiments.version=v{{ .Version }}"]
    mod_timestamp: &timestamp "{{ .CommitTimestamp }}"
  - id: cpu
    skip: '{{ isEnvSet "RIDGELESS_RELEASE_CUDA_ONLY" }}'
    main: *main
    env: [CGO_ENABLED=0]
    targets: [linux_amd64_v1, linux_arm64, darwin_amd64_v1, darwin_arm64, windows_amd64_v1]
    flags: *flags
    ldflags: *ldflags
    mod_timestamp: *timestamp

archives:
  - id: cuda
    ids: [cuda]
    name_template: "ridgeless_{{ .Version }}_{{ .Os }}_{{ .Arch }}_cuda"
    files: &files [README*, docs/**]
  - id: cpu
    ids: [cpu]
    name_template: "ridgeless_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: *files
    format_overrides:
      - goos: windows
        formats: [zip]

release:
  draft: true
  github:
    owner: ridgeless
    name: ridgeless
