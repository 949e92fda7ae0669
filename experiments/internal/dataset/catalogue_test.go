package dataset

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
)

func stl10File(n int) []byte {
	file := bytes.Repeat([]byte{0xee}, n*3*96*96)
	for i := range n * imageDim {
		image, channel, row, col := i/imageDim, i/1024%3, i/32%32, i%32
		file[image*27648+channel*9216+(3*col+1)*96+3*row+1] = level(image, channel, row, col)
	}
	return file
}

func TestEveryLayoutGivesTheSameImages(t *testing.T) {
	pixels := images("nchw", 3)
	binary, pickle := cifarFile(pixels, 9), pickleFile(pixels, 3, "u1", false)
	for _, c := range []struct {
		name, file string
		data       []byte
	}{
		{"cifar10:train", "cifar-10-batches-bin/data_batch_1.bin", binary},
		{"cifar10:test", "cifar-10-batches-bin/test_batch.bin", binary},
		{"cifar10:train", "cifar-10-batches-py/data_batch_1", pickle},
		{"cifar10:test", "cifar-10-batches-py-target/cifar-10-batches-py/test_batch", pickle},
		{"cifar100:train", "cifar-100-binary/train.bin", cifarFile(pixels, 19, 99)},
		{"cifar100:test", "cifar-100-python/test", pickleFile(images("chwn", 3), 3, "u1", true)},
		{"stl10:train", "stl10_binary/train_X.bin", stl10File(3)},
		{"svhn:train", "train_32x32.mat", svhnFile(3)},
		{"svhn:test", "svhn/test_32x32.mat", matFile(matArray("X", classUint8, []int{32, 32, 3, 3}, images("ncwh", 3)))},
	} {
		t.Run(c.file, func(t *testing.T) {
			root := folder(t, files{c.file: c.data})
			for _, dir := range []string{root, filepath.Join(root, filepath.Dir(c.file))} {
				options := Options{Dir: dir}
				all, two := mustLoad(t, c.name, 0, options), mustLoad(t, c.name, 2, options)
				checkRows(t, all, imageDim, asValues(pixels, 255))
				checkRows(t, two, imageDim, asValues(pixels[:2*imageDim], 255))
				if got, want := all.Fingerprint(2), fmt.Sprintf("%x", sha256.Sum256(pixels[:2*imageDim])); got != want {
					t.Errorf("fingerprint %s, want %s", got, want)
				}
				_, err := Open(c.name, 4, options)
				checkError(t, err, filepath.Base(c.file), "at most 3 images", "ridgeless data fetch "+family(c.name))
			}
		})
	}
}

func TestSamplesSpanFiles(t *testing.T) {
	pixels := images("nchw", 6)
	part := func(from, to int) []byte { return cifarFile(pixels[from*imageDim:to*imageDim], 0) }
	set := namedSet{size: 6, layouts: []layout{{"", []string{"a", "b", "c"}, cifar10Binary}}}
	for _, c := range []struct {
		files         files
		samples, want int
		refusal       string
	}{
		{files{"a": part(0, 2), "b": part(2, 4), "c": part(4, 6)}, 0, 6, ""},
		{files{"a": part(0, 2), "b": part(2, 4), "c": []byte("not read")}, 3, 3, ""},
		{files{"a": part(0, 2), "b": part(2, 3)}, 0, 3, ""},
		{files{"a": part(0, 2), "b": part(2, 3), "c": part(4, 6)}, 0, 0, "b is cut short"},
		{files{"a": part(0, 2), "b": part(2, 3), "c": part(4, 6)}, 4, 0, "at most 3"},
		{files{"a": part(0, 2), "c": part(4, 6)}, 0, 0, "b is missing"},
		{files{"a": part(0, 3)}, 1, 0, "belongs to another set"},
	} {
		source, err := set.open("small", c.samples, Options{Dir: folder(t, c.files)})
		if c.refusal != "" {
			checkError(t, err, c.refusal)
			continue
		}
		if err != nil {
			t.Fatal(err)
		}
		got, err := source.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		checkRows(t, got, imageDim, asValues(pixels[:c.want*imageDim], 255))
	}
}

func TestDamagedSetsAreRefused(t *testing.T) {
	pixels := images("nchw", 3)
	pickle, svhn := pickleFile(pixels, 3, "u1", false), svhnFile(3)
	badSum := slices.Clone(svhn)
	badSum[len(badSum)-1]++
	const bin, py, stl, mat = "cifar-10-batches-bin/test_batch.bin", "cifar-10-batches-py/test_batch", "stl10_binary/test_X.bin", "test_32x32.mat"
	sets := map[string]string{bin: "cifar10:test", py: "cifar10:test", stl: "stl10:test", mat: "svhn:test"}
	for _, c := range []struct {
		file  string
		data  []byte
		cause string
	}{
		{bin, cifarFile(pixels, 1)[:5000], "cut short"},
		{bin, cifarFile(pixels, 1, 2), "not a binary file of CIFAR-10"},
		{bin, cifarFile(pixels, 10), "label is 10"},
		{bin, nil, "no images"},
		{py, pickle[:5000], "claims 9216 bytes"},
		{py, pickle[:len(pickle)-1], "cut short"},
		{py, pickleFile(pixels, 1<<30, "u1", false), "claims 1073741824 images"},
		{py, pickleFile(pixels, 3, "f8", false), "uint8"},
		{py, cifarFile(pixels, 1), "not a CIFAR pickle"},
		{py, []byte("\x80\x02cos\ngetcwd\n)R."), "not a CIFAR pickle"},
		{stl, stl10File(1)[:9000], "cut short"},
		{mat, svhn[:len(svhn)-9], "cut short"},
		{mat, badSum, "checksum"},
		{mat, []byte("<html>Not found</html>"), "not a MAT file"},
		{mat, matFile(matArray("y", classUint8, []int{1, 1}, []byte{1})), `no variable "X"`},
		{mat, matFile(matArray("X", classUint8, []int{3, 3072}, pixels)), "32×32×3×N"},
		{mat, matFile(deflated(matArray("X", classUint8, []int{32, 32, 3, 20000}, pixels))), "claims the shape"},
	} {
		_, err := load(t, sets[c.file], 0, Options{Dir: folder(t, files{c.file: c.data})})
		checkError(t, err, filepath.Base(c.file), c.cause, "ridgeless data fetch")
	}
}

func TestRequestsThatCannotBeMet(t *testing.T) {
	options := Options{Dir: filepath.Join(t.TempDir(), "my data"), SyntheticSide: maxSyntheticSide}
	for _, c := range []struct {
		name    string
		samples int
		want    []string
	}{
		{"cifar10:train", 1, []string{"data_batch_1.bin is missing", `data fetch cifar10 --data-dir "` + options.Dir + `"`, "train=synthetic:train test=synthetic:test"}},
		{"svhn:test", 0, []string{"ridgeless data fetch svhn"}},
		{"stl10:train", 5001, []string{"at most 5000"}},
		{"stl10:train", -1, []string{"-1 samples"}},
		{"cifar-10:trian", 1, []string{`did you mean "cifar10:train"`}},
		{"synthetic:train", 0, []string{"of memory"}},
	} {
		_, err := Open(c.name, c.samples, options)
		checkError(t, err, c.want...)
	}
	_, err := Open("synthetic:test", 1, Options{})
	checkError(t, err, "side")
}

// The synthetic images are frozen, as results are compared by their fingerprints.
func TestSyntheticBytes(t *testing.T) {
	for _, c := range []struct {
		name string
		side int
		want string
	}{
		{"synthetic:train", 32, "31a91ade40f20ed9327475a095bd01938114cf0de715d0902898cb67c7371891"},
		{"synthetic:test", 32, "8c51e457ca3add9ae8f3582d43ac34d6ffbbbfda2a909e26dc824a7661bd6f17"},
		{"synthetic:train", 5, "d4c73c998e7405943f0e00b40d73e3911a751be4f60f3dcc5f67826c0376459d"},
		{"synthetic:test", 5, "c4bf1ac2e4b016dff3b115867c4f36831761807e5cbb97e2f949b8ff9f3285a7"},
	} {
		for _, samples := range []int{150, 200} {
			set := mustLoad(t, c.name, samples, Options{SyntheticSide: c.side})
			if got := set.Fingerprint(150); got != c.want || set.Dim() != 3*c.side*c.side {
				t.Errorf("%s, side %d, first 150 of %d: dimension %d and fingerprint %s", c.name, c.side, samples, set.Dim(), got)
			}
		}
	}
}

func TestRowsStartAndScale(t *testing.T) {
	for _, set := range []*Set{{dim: 2, pixels: []byte{9, 9, 255, 0, 9, 9}}, {dim: 2, values: []float64{9, 9, 1, 0, 9, 9}}} {
		got := make([]float64, 2)
		if set.Rows(got, 1, -2); got[0] != -2 || got[1] != 0 {
			t.Errorf("%+v: got %v", set, got)
		}
	}
}

func TestReadStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	dir := folder(t, files{"train_32x32.mat": svhnFile(2), "images/a.png": pngFile(testImage(0, 4, 4))})
	for _, name := range []string{"synthetic:train", "svhn:train", filepath.Join(dir, "train_32x32.mat:X"), filepath.Join(dir, "images")} {
		source, err := Open(name, 1, Options{Dir: dir, SyntheticSide: 4})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := source.Read(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
