package dataset

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
)

// tarFile holds the links, and then the files.
func tarFile(links map[string]string, contents files) []byte {
	var file bytes.Buffer
	packer := gzip.NewWriter(&file)
	archive := tar.NewWriter(packer)
	for name, target := range links {
		_ = archive.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target})
	}
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		_ = archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(contents[name]))})
		_, _ = archive.Write(contents[name])
	}
	_, _ = archive.Close(), packer.Close()
	return file.Bytes()
}

// serve publishes data under a name, and answers a request for it with a redirect to handler.
func serve(t *testing.T, name string, data []byte, handler http.HandlerFunc) *download {
	mux := http.NewServeMux()
	mux.Handle("/"+name, http.RedirectHandler("/moved", http.StatusFound))
	mux.Handle("/moved", handler)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return &download{server.URL + "/" + name, int64(len(data)), fmt.Sprintf("%x", sha256.Sum256(data))}
}

func send(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) }
}

func tinySets(d *download) map[string]namedSet {
	return map[string]namedSet{
		"tiny:train": {size: 2, download: d, layouts: []layout{{"tiny", []string{"train.bin"}, cifar10Binary}}},
		"tiny:test":  {size: 2, download: d, layouts: []layout{{"tiny", []string{"test.bin"}, cifar10Binary}}},
	}
}

func checkTree(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error { got = append(got, path); return err })
	if !slices.Equal(got[1:], want) {
		t.Errorf("the folder holds %q, want %q", got[1:], want)
	}
}

func noProgress(string, int64, int64) {}

func TestFetchUnpacksOnlyTheSetAndOnlyOnce(t *testing.T) {
	root, batch := t.TempDir(), cifarFile(images("nchw", 2), 1)
	dir := filepath.Join(root, "a", "data")
	archive := tarFile(map[string]string{"tiny": root, "tiny/test.bin": filepath.Join(root, "linked")},
		files{"./tiny/train.bin": batch, "tiny/test.bin": batch, "tiny/readme.html": nil, "../../escaped": nil, filepath.Join(root, "absolute"): nil})
	var requests atomic.Int32
	sets := tinySets(serve(t, "tiny.tar.gz", archive, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		w.Header().Set("Content-Encoding", "gzip")
		send(archive)(w, r)
	}))
	reached := map[string]bool{}
	check := func(wantFiles int, wantRequests int32) {
		t.Helper()
		written, err := fetch(t.Context(), sets, "tiny", dir, func(stage string, done, total int64) { reached[stage] = done == total })
		if err != nil || len(written) != wantFiles || requests.Load() != wantRequests {
			t.Fatalf("wrote %q after %d requests: %v", written, requests.Load(), err)
		}
		checkTree(t, root, "a", "a/data", "a/data/tiny", "a/data/tiny/test.bin", "a/data/tiny/train.bin")
		for _, name := range []string{"train.bin", "test.bin"} {
			if !bytes.Equal(contentsOf(t, filepath.Join(dir, "tiny", name)), batch) {
				t.Errorf("%s is not what was published", name)
			}
		}
	}
	check(2, 1)
	if !reached["downloading tiny.tar.gz"] || !reached["unpacking tiny.tar.gz"] {
		t.Errorf("stages that reached their end: %v", reached)
	}
	check(0, 1)
	if err := os.Truncate(filepath.Join(dir, "tiny", "test.bin"), 100); err != nil {
		t.Fatal(err)
	}
	check(2, 2)
}

func TestFetchOneSplitThatIsOneFile(t *testing.T) {
	dir, data := t.TempDir(), svhnFile(2)
	sets := map[string]namedSet{}
	for _, split := range []string{"train", "test"} {
		sets["digits:"+split] = namedSet{size: 2, download: serve(t, split+".mat", data, send(data)), layouts: []layout{{"", []string{split + ".mat"}, svhnMAT}}}
	}
	for _, c := range [][2]string{{"digits:test", "test.mat"}, {"digits", "train.mat"}} {
		written, err := fetch(t.Context(), sets, c[0], dir, noProgress)
		if err != nil || !slices.Equal(written, []string{filepath.Join(dir, c[1])}) || !bytes.Equal(contentsOf(t, written[0]), data) {
			t.Fatalf("%s: wrote %q: %v", c[0], written, err)
		}
	}
	checkTree(t, dir, "test.mat", "train.mat")
}

func TestFailedFetchChangesNothing(t *testing.T) {
	batch := cifarFile(images("nchw", 2), 1)
	whole, half := tarFile(nil, files{"tiny/train.bin": batch, "tiny/test.bin": batch}), tarFile(nil, files{"tiny/train.bin": batch})
	for cause, d := range map[string]*download{
		"404":                       serve(t, "a.tar.gz", whole, http.NotFound),
		"SHA-256":                   serve(t, "a.tar.gz", whole, send(make([]byte, 2*len(whole)))),
		"ended after 6 ":            serve(t, "a.tar.gz", whole, send([]byte("<html>"))),
		"has no file tiny/test.bin": serve(t, "a.tar.gz", half, send(half)),
		"ended after 100 ": serve(t, "a.tar.gz", whole, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(len(whole)))
			send(whole[:100])(w, r)
		}),
	} {
		dir := folder(t, files{"tiny/train.bin": []byte("older")})
		_, err := fetch(t.Context(), tinySets(d), "tiny", dir, noProgress)
		checkError(t, err, d.url, cause)
		checkTree(t, dir, "tiny", "tiny/train.bin")
		if string(contentsOf(t, filepath.Join(dir, "tiny", "train.bin"))) != "older" {
			t.Errorf("%s: the older file was replaced", cause)
		}
	}
}

func TestCancelledFetchLeavesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	dir := t.TempDir()
	stalls := serve(t, "a.tar.gz", make([]byte, 1000), func(w http.ResponseWriter, r *http.Request) {
		send(make([]byte, 100))(w, r)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	if _, err := fetch(ctx, tinySets(stalls), "tiny", dir, func(string, int64, int64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	checkTree(t, dir)
}
