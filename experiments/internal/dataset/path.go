package dataset

import (
	"fmt"
	"strings"

	"github.com/ridgeless/ridgeless/experiments/internal/spec"
)

func openPath(name string, _ int, _ Options) (Source, error) {
	return Source{}, fmt.Errorf("unknown data source %q; did you mean %q? The sources are %s", name, spec.Nearest(name, names()), strings.Join(names(), ", "))
}
