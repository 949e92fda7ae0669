package dataset

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// dataPath returns a path under $RIDGELESS_DATA, or skips the test.
func dataPath(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("RIDGELESS_DATA")
	if _, err := os.Stat(filepath.Join(dir, name)); dir == "" || err != nil {
		t.Skipf("needs $RIDGELESS_DATA/%s", name)
	}
	return filepath.Join(dir, name)
}

func contentsOf(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// The fingerprints in this file are of NumPy's and SciPy's readings of the same files.
func TestRealImages(t *testing.T) {
	for _, c := range []struct{ name, file, want string }{
		{"cifar10:train", "cifar-10-batches-bin", "da4c8bdb2179928fe126cecac6648d306face96bf717f4e9072b76bcb0447048"},
		{"cifar10:test", "cifar-10-batches-bin", "087b04beb5c6a9444d5c2d409d3cd77e1003f9d08d59a584a4051e8fd6454b7b"},
		{"stl10:train", "stl10_binary", "e4c5664738ddb78a4296c8a1a361e290f183c0230ab882a1435aac5506f00091"},
		{"stl10:test", "stl10_binary", "63748c71ac06c664f85fb0d125d1c90071740a8cd5dde9c79090f1cec2e59e46"},
		{"svhn:train", "train_32x32.mat", "706e2399d8d69d02c18b7c5517dc8a8a53beed5a463ac99ac7dfa501bfe85c4a"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := mustLoad(t, c.name, 2500, Options{Dir: filepath.Dir(dataPath(t, c.file))}).Fingerprint(2500); got != c.want {
				t.Errorf("fingerprint %s", got)
			}
		})
	}
}

func TestPublicSampleFiles(t *testing.T) {
	dir := dataPath(t, "formats/public")
	var expected map[string]struct {
		Refuse string
		Arrays map[string]struct {
			Shape    []int
			RowMajor []float64 `json:"row_major"`
		}
	}
	if err := json.Unmarshal(contentsOf(t, filepath.Join(dir, "expected.json")), &expected); err != nil {
		t.Fatal(err)
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		t.Run(name, func(t *testing.T) {
			switch want := expected[name]; {
			case name == "expected.json":
			case name == "stl10_train_first20_X.bin":
				set := mustLoad(t, "stl10:train", 0, Options{Dir: folder(t, files{"stl10_binary/train_X.bin": contentsOf(t, path)})})
				if got := set.Fingerprint(20); got != "5d0e0cdbe0f37dafe208053a2cdadf2a4b4f588051c9b763a134e90456c52276" {
					t.Errorf("fingerprint %s", got)
				}
			case want.Refuse != "":
				_, err := Open(path, 0, Options{})
				checkError(t, err, name, want.Refuse)
			case len(want.Arrays) == 0:
				t.Error("no values are stated for it")
			default:
				for member, array := range want.Arrays {
					set := mustLoad(t, strings.TrimSuffix(path+":"+member, ":"), 0, Options{})
					checkRows(t, set, len(array.RowMajor)/array.Shape[0], array.RowMajor)
				}
			}
		})
	}
}

func TestGeneratedSampleFiles(t *testing.T) {
	dir, want := dataPath(t, "formats/generated"), images("nchw", 3)
	asSet := map[string][2]string{
		".bin": {"cifar10:test", "cifar-10-batches-bin/test_batch.bin"},
		".pkl": {"cifar10:test", "cifar-10-batches-py/test_batch"},
		".mat": {"svhn:test", "test_32x32.mat"},
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path, extension := filepath.Join(dir, entry.Name()), filepath.Ext(entry.Name())
		t.Run(entry.Name(), func(t *testing.T) {
			if set, ok := asSet[extension]; ok {
				checkRows(t, mustLoad(t, set[0], 0, Options{Dir: folder(t, files{set[1]: contentsOf(t, path)})}), imageDim, asValues(want, 255))
			}
			if !slices.Contains([]string{".bin", ".pkl"}, extension) {
				member := map[string]string{".npz": ":x", ".mat": ":X"}[extension]
				checkRows(t, mustLoad(t, path+member, 0, Options{}), imageDim, asValues(want, 1))
			}
		})
	}
}
