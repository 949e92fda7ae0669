package dataset

import (
	"context"
	"math"
	"runtime"

	"github.com/ridgeless/ridgeless/kernels"
)

// synthetic is a dead-leaves model: opaque discs whose radii have the density r⁻³,
// which gives the power-law spectrum of natural images. Image i is a function of
// i alone, and is drawn in integers, so that every machine gets the same bytes.
func synthetic(role uint32) func(int, Options) (Source, error) {
	return func(_ int, options Options) (Source, error) {
		side := options.SyntheticSide
		dim := 3 * side * side
		return Source{Dim: dim, read: func(ctx context.Context, pixels []byte) error {
			kernels.NewTeam(runtime.GOMAXPROCS(0)).Ranges(len(pixels)/dim, 64, func(lo, hi int) {
				canvas := make([]byte, 3*(side+2)*(side+2))
				for i := lo; i < hi && ctx.Err() == nil; i++ {
					image := leafImage{uint32(i), role, side}
					image.paint(canvas)
					image.photograph(pixels[i*dim:][:dim], canvas)
				}
			})
			return ctx.Err()
		}}, nil
	}
}

type leafImage struct {
	index, role uint32
	side        int
}

const (
	leaves = 64
	// Lengths are in 1/subpixel of a pixel.
	subpixel = 16
)

func (im leafImage) random(block int) (a, b, c, d uint32) {
	return kernels.Philox(uint32(block), im.index, 0, im.role, 0)
}

// centred maps byte k of a random word evenly onto about [−spread, spread].
func centred(word uint32, k, spread int) int { return (2*int(byte(word>>(8*k))) - 255) * spread / 255 }

func clampByte(level int) byte { return byte(min(max(level, 0), 255)) }

// paint drops the leaves on a canvas with a border of one pixel. A leaf's colour is
// the scene's, plus a brightness and a smaller tint of its own.
func (im leafImage) paint(canvas []byte) {
	width := im.side + 2
	scene, _, _, _ := im.random(0)
	for leaf := range leaves {
		where, size, colour, _ := im.random(1 + leaf)
		span := 3 * width * subpixel / 2 // centres fall up to a quarter of the width outside
		x, y := int(where&0xffff)*span>>16-span/6, int(where>>16)*span>>16-span/6
		// r = r₀/√u, with r₀ an eighth of the side.
		radius := min(im.side*subpixel*32/int(math.Sqrt(float64(size>>16+1))), im.side*subpixel)
		if leaf == 0 {
			radius = 2 * span // the background
		}
		for row := max((y-radius)/subpixel, 0); row < min((y+radius)/subpixel+1, width); row++ {
			rise := row*subpixel + subpixel/2 - y
			if rise*rise > radius*radius {
				continue
			}
			reach := int(math.Sqrt(float64(radius*radius - rise*rise)))
			lo, hi := max((x-reach+subpixel/2)/subpixel, 0), min((x+reach+subpixel/2)/subpixel, width)
			for channel := 0; channel < 3 && lo < hi; channel++ {
				level := clampByte(120 + centred(scene, 3, 45) + centred(scene, channel, 20) + centred(colour, 3, 90) + centred(colour, channel, 25))
				run := canvas[(channel*width+row)*width:][lo:hi]
				for i := range run {
					run[i] = level
				}
			}
		}
	}
}

// photograph blurs the canvas with a 3×3 binomial filter and adds sensor noise of
// up to two levels, which gives a set of images full rank.
func (im leafImage) photograph(pixels, canvas []byte) {
	width, at := im.side+2, 0
	var noise [4]uint32
	for channel := range 3 {
		for row := range im.side {
			above := canvas[(channel*width+row)*width:]
			level, below := above[width:], above[2*width:]
			left := int(above[0]) + 2*int(level[0]) + int(below[0])
			middle := int(above[1]) + 2*int(level[1]) + int(below[1])
			for col := 2; col < width; col, at = col+1, at+1 {
				if at%16 == 0 {
					noise[0], noise[1], noise[2], noise[3] = im.random(1 + leaves + at/16)
				}
				right := int(above[col]) + 2*int(level[col]) + int(below[col])
				pixels[at] = clampByte((left+2*middle+right+8)/16 + centred(noise[at/4%4], at%4, 3))
				left, middle = middle, right
			}
		}
	}
}
