package experiments

import (
	"github.com/ridgeless/ridgeless/experiments/denoise"
	"github.com/ridgeless/ridgeless/experiments/generative"
	"github.com/ridgeless/ridgeless/experiments/internal/model"
)

// models lists the experiments; a spec that names none means the first.
var models = []model.Model{denoise.Model(), generative.Model()}
