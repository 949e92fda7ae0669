package experiments

import (
	"github.com/ridgeless/ridgeless/experiments/internal/figure"
	"github.com/ridgeless/ridgeless/experiments/internal/store"
)

func (r *Result) writeReport(*store.Folder, []figure.Figure) error { return nil }
