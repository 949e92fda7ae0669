package dataset

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math"
	"slices"
)

// A Set holds samples, as pixels that stand for pixel/255 or as values.
type Set struct {
	dim    int
	pixels []byte
	values []float64
}

// Len returns the number of samples.
func (s *Set) Len() int { return (len(s.pixels) + len(s.values)) / s.dim }

// Dim returns the values in a sample.
func (s *Set) Dim() int { return s.dim }

// Fingerprint returns the SHA-256 of the first samples' pixels, or of their values as
// little-endian float64. It does not depend on the format that they came in.
func (s *Set) Fingerprint(samples int) string {
	hash := sha256.New()
	if s.values == nil {
		hash.Write(s.pixels[:samples*s.dim])
	} else {
		var encoded []byte
		for chunk := range slices.Chunk(s.values[:samples*s.dim], 1<<12) {
			encoded = encoded[:0]
			for _, value := range chunk {
				encoded = binary.LittleEndian.AppendUint64(encoded, math.Float64bits(value))
			}
			hash.Write(encoded)
		}
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Rows fills dst with whole samples from the given one on, times scale.
func (s *Set) Rows(dst []float64, first int, scale float64) {
	if s.values != nil {
		for i, value := range s.values[first*s.dim:][:len(dst)] {
			dst[i] = value * scale
		}
		return
	}
	var levels [256]float64
	for pixel := range levels {
		levels[pixel] = float64(pixel) / 255 * scale
	}
	for i, pixel := range s.pixels[first*s.dim:][:len(dst)] {
		dst[i] = levels[pixel]
	}
}
