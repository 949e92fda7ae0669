package experiments

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestDatasetsLooksInTheDefaultFolder(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("RIDGELESS_DATA", dir)
	if err := os.Mkdir(filepath.Join(dir, "stl10_binary"), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "stl10_binary", "test_X.bin"), make([]byte, 2*3*96*96), 0o666); err != nil {
		t.Fatal(err)
	}
	want := Dataset{Name: "stl10:test", Samples: 8000, Held: 2, DownloadBytes: 2640397119}
	if sets, folder := Datasets(""); folder != dir || !slices.Contains(sets, want) {
		t.Errorf("got %v in %s, want %v in %s", sets, folder, want, dir)
	}
	if sets, _ := Datasets(t.TempDir()); slices.Contains(sets, want) {
		t.Error("the folder given did not override $RIDGELESS_DATA")
	}
}

func TestFetchDatasetWritesNothingForADrawnSet(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	files, err := FetchDataset(t.Context(), "synthetic", dir, nil)
	if _, statErr := os.Stat(dir); err != nil || len(files) > 0 || statErr == nil {
		t.Errorf("got %v, %v, and of the folder %v", files, err, statErr)
	}
}
