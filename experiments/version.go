package experiments

import (
	"cmp"
	"runtime/debug"
)

// version is set by release builds, with -ldflags -X.
var version string

// Version returns this module's version, as results record it.
func Version() string {
	const module = "github.com/ridgeless/ridgeless"
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		for _, built := range append(info.Deps, &info.Main) {
			if built.Path == module && built.Version != "" {
				return built.Version
			}
		}
	}
	return cmp.Or(version, "(devel)")
}
