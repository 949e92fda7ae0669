// Package dataset reads images as rows of pixels in the order channel, row, column.
package dataset

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ridgeless/ridgeless/experiments/internal/model"
	"github.com/ridgeless/ridgeless/experiments/internal/spec"
)

// Options say where data is and how it is made.
type Options struct {
	Dir           string
	SyntheticSide int
}

// A Source is a checked request for the first samples of a set. Nothing has been read yet.
type Source struct {
	Name         string
	Dim, Samples int
	read         func(ctx context.Context, pixels []byte) error
}

// catalogue holds each named set's size, and how to find its first samples.
var catalogue = map[string]struct {
	size int
	open func(samples int, options Options) (Source, error)
}{
	"cifar10:train":   {50_000, cifar10("data_batch_1.bin", "data_batch_2.bin", "data_batch_3.bin", "data_batch_4.bin", "data_batch_5.bin")},
	"cifar10:test":    {10_000, cifar10("test_batch.bin")},
	"synthetic:train": {1_000_000, synthetic(model.RoleSyntheticTrain)},
	"synthetic:test":  {1_000_000, synthetic(model.RoleSyntheticTest)},
}

// Open checks that the named set can give its first samples.
func Open(name string, samples int, options Options) (Source, error) {
	set, ok := catalogue[name]
	if !ok {
		names := slices.Sorted(maps.Keys(catalogue))
		return Source{}, fmt.Errorf("unknown data source %q; did you mean %q? The sources are %s", name, spec.Nearest(name, names), strings.Join(names, ", "))
	}
	if samples > set.size {
		return Source{}, fmt.Errorf("%s has %d images, and %d are asked for; ask for at most %d", name, set.size, samples, set.size)
	}
	source, err := set.open(samples, options)
	if err != nil {
		return Source{}, fmt.Errorf("%s: %w", name, err)
	}
	source.Name, source.Samples = name, samples
	return source, nil
}

// Read loads the samples.
func (s Source) Read(ctx context.Context) (*Set, error) {
	set := &Set{s.Dim, make([]byte, s.Samples*s.Dim)}
	if err := s.read(ctx, set.pixels); err != nil {
		return nil, fmt.Errorf("reading %s: %w", s.Name, err)
	}
	return set, nil
}

// A Set holds samples at a byte a pixel.
type Set struct {
	dim    int
	pixels []byte
}

// Len returns the number of samples.
func (s *Set) Len() int { return len(s.pixels) / s.dim }

// Dim returns the values in a sample.
func (s *Set) Dim() int { return s.dim }

// Fingerprint returns the SHA-256 of the first samples' pixels.
func (s *Set) Fingerprint(samples int) string {
	sum := sha256.Sum256(s.pixels[:samples*s.dim])
	return hex.EncodeToString(sum[:])
}

// Rows fills dst with whole samples from the given one on, as scale·pixel/255.
func (s *Set) Rows(dst []float64, first int, scale float64) {
	var levels [256]float64
	for pixel := range levels {
		levels[pixel] = float64(pixel) / 255 * scale
	}
	for i, pixel := range s.pixels[first*s.dim:][:len(dst)] {
		dst[i] = levels[pixel]
	}
}
