package experiments

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ridgeless/ridgeless/experiments/internal/store"
	"github.com/ridgeless/ridgeless/experiments/internal/table"
)

// formatSamples are the commands that wrote the folders in testdata. Every release must
// read those folders as they are: add samples for a new format, and never rewrite one.
var formatSamples = map[string]string{
	"format-1/denoise":    "denoise/quick synthetic_side=4 n=20,24 n_test=50 rank=2,5 trials=3",
	"format-1/generative": "generative/fig1a n=8 p=4,12 ridge=0 trials=3",
}

func formatCopy(t *testing.T, sample string) string {
	t.Helper()
	dir := t.TempDir()
	storeCheck(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", sample))))
	return dir
}

func TestStoredSamplesOpenResumeAndRedraw(t *testing.T) {
	for sample, line := range formatSamples {
		t.Run(sample, func(t *testing.T) {
			dir := formatCopy(t, sample)
			stored, err := table.Parse([]byte(storeRead(t, dir, "summary.csv")))
			storeCheck(t, err)
			log := storeRead(t, dir, "trials.csv")

			result, err := Redraw(dir)
			storeCheck(t, err)
			redrawn := result.summary()
			for row := range stored.Rows {
				for _, column := range stored.Columns {
					was, now := stored.Number(row, column), redrawn.Number(row, column)
					if stored.Text(row, column) != redrawn.Text(row, column) && !(math.Abs(was-now) <= 1e-12*math.Abs(was)) {
						t.Errorf("row %d: %s was %q, and is %q", row, column, stored.Text(row, column), redrawn.Text(row, column))
					}
				}
			}
			if !strings.Contains(storeRead(t, dir, "report.html"), "data:image/png") {
				t.Error("the report has no figure")
			}

			storeRun(t, line+" trials=5", Options{Out: dir})
			if !strings.HasPrefix(storeRead(t, dir, "trials.csv"), log) {
				t.Error("the stored trials were rewritten")
			}
			storeRequireClose(t, dir, storeRun(t, line+" trials=5", Options{}))
		})
	}
}

func TestFoldersThatCannotBeResumedSayWhy(t *testing.T) {
	const sample = "format-1/denoise"
	for want, change := range map[string]func(*store.Manifest){
		"upgrade ridgeless":          func(m *store.Manifest) { m.FormatVersion = store.FormatVersion + 1 },
		"not written by ridgeless":   func(m *store.Manifest) { *m = store.Manifest{} },
		"random streams: version 99": func(m *store.Manifest) { m.StreamVersion = 99 },
	} {
		dir := formatCopy(t, sample)
		manifest, err := store.ReadManifest(dir)
		storeCheck(t, err)
		change(&manifest)
		text, err := json.Marshal(manifest)
		storeCheck(t, err)
		storeWrite(t, dir, "run.json", string(text))
		_, err = Run(t.Context(), storeBackend(t), storeSpec(t, formatSamples[sample]), Options{Out: dir})
		storeRefusal(t, err, want)
	}
	_, err := Redraw(t.TempDir())
	storeRefusal(t, err, "not a result folder")
}
