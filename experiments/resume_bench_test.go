package experiments

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/ridgeless/ridgeless/experiments/internal/table"
)

// storeLargeFolder makes a finished folder of 100 cells by repeating one real trial.
func storeLargeFolder(b *testing.B, rows int) (*Spec, string) {
	overrides := strings.Fields("synthetic_side=4 n=60:156:4 n_test=50 rank=2:5 method=reduced")
	one, err := Load("denoise/quick", append(overrides, "trials=1")...)
	storeCheck(b, err)
	dir := b.TempDir()
	result, err := Run(b.Context(), storeBackend(b), one, Options{Out: dir})
	storeCheck(b, err)
	log, trials := bytes.NewBufferString(storeRead(b, dir, "trials.csv")), rows/len(result.trials.Cells)
	for trial := 1; trial < trials; trial++ {
		var records [][]string
		for cell, labels := range result.trials.Cells {
			records = append(records, result.trials.Record(cell, 0))
			records[cell][len(labels)] = strconv.Itoa(trial)
		}
		log.Write(table.Lines(records))
	}
	storeWrite(b, dir, "trials.csv", log.String())
	all, err := Load("denoise/quick", append(overrides, fmt.Sprint("trials=", trials))...)
	storeCheck(b, err)
	result.manifest.Spec = all.values
	text, err := json.Marshal(result.manifest)
	storeCheck(b, err)
	storeWrite(b, dir, "run.json", string(text))
	return all, dir
}

// BenchmarkLargeFolder times resuming and reporting a finished sweep, figures included.
func BenchmarkLargeFolder(b *testing.B) {
	for _, rows := range []int{1000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint("rows=", rows), func(b *testing.B) {
			s, dir := storeLargeFolder(b, rows)
			device := storeBackend(b)
			b.Run("resume", func(b *testing.B) {
				for b.Loop() {
					_, err := Run(b.Context(), device, s, Options{Out: dir})
					storeCheck(b, err)
				}
			})
			b.Run("report", func(b *testing.B) {
				for b.Loop() {
					_, err := Redraw(dir)
					storeCheck(b, err)
				}
			})
		})
	}
}
