package dataset

import (
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/jpeg" // registers the format
	_ "image/png"  // registers the format
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// maxImagePixels is about three times a photograph from a 100-megapixel camera.
const maxImagePixels = 1 << 28

func isImageName(path string) bool {
	return slices.Contains([]string{".png", ".jpg", ".jpeg"}, strings.ToLower(filepath.Ext(path)))
}

// An imageFolder holds images of one size. They are all grey, or are all read as colour.
type imageFolder struct {
	root     string
	files    []string // under root
	size     image.Point
	channels int
	deep     bool // some have 16 bits a channel
}

func openImages(root string, samples int, options Options) (Source, error) {
	folder := &imageFolder{root: root, channels: 1}
	err := folder.list(options.Notify)
	if err == nil {
		samples, err = take(samples, len(folder.files))
	}
	if err == nil {
		err = folder.readHeaders()
	}
	if err != nil {
		return Source{}, err
	}
	source := Source{Dim: folder.channels * folder.size.X * folder.size.Y, Samples: samples}
	if folder.deep {
		source.readValues = func(ctx context.Context) ([]float64, error) {
			values := make([]float64, samples*source.Dim)
			return values, readImages(ctx, folder, values, func(level uint16) float64 { return float64(level) / 0xffff })
		}
	} else {
		source.read = func(ctx context.Context, pixels []byte) error {
			return readImages(ctx, folder, pixels, func(level uint16) byte { return byte(level >> 8) })
		}
	}
	return source, nil
}

// list finds the images in the folder and below it, in order of name.
func (f *imageFolder) list(notify func(string)) error {
	var skipped []string
	err := fs.WalkDir(os.DirFS(f.root), ".", func(path string, entry fs.DirEntry, err error) error {
		hidden := path != "." && strings.HasPrefix(filepath.Base(path), ".")
		switch {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir():
		case isImageName(path):
			f.files = append(f.files, path)
		default:
			skipped = append(skipped, path)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case len(f.files) == 0:
		return errors.New("the folder holds no PNG or JPEG images; for a set such as cifar10:train, give its name, and the folder as --data-dir")
	case len(skipped) > 0:
		notify(fmt.Sprintf("skipped %d file(s) not named .png, .jpg or .jpeg, such as %s", len(skipped), skipped[0]))
	}
	return nil
}

func (f *imageFolder) withImage(name string, use func(file *io.SectionReader) error) error {
	err := withFile(filepath.Join(f.root, name), use)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, image.ErrFormat):
		err = errors.New("it is not a PNG or JPEG image")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errCutShort
	}
	return fmt.Errorf("%s: %w; replace it or move it out of the folder", name, err)
}

// readHeaders looks at every image, so that the dimension does not depend on how many are asked for.
func (f *imageFolder) readHeaders() error {
	for i, name := range f.files {
		err := f.withImage(name, func(file *io.SectionReader) error {
			header, _, err := image.DecodeConfig(file)
			if err != nil {
				return err
			}
			size := image.Pt(header.Width, header.Height)
			if i == 0 {
				f.size = size
			}
			switch pixels := int64(size.X) * int64(size.Y); {
			case pixels < 1 || pixels > maxImagePixels:
				return fmt.Errorf("it claims to be %d×%d, and an image may have from 1 to %d pixels", size.X, size.Y, maxImagePixels)
			case pixels > 8*maxInflation*file.Size(): // at a bit a pixel, deflated
				return fmt.Errorf("it claims to be %d×%d, which is more than its %d bytes can hold", size.X, size.Y, file.Size())
			case size != f.size:
				return fmt.Errorf("it is %d×%d and %s is %d×%d, but all must have one size", size.X, size.Y, f.files[0], f.size.X, f.size.Y)
			}
			f.admit(header.ColorModel)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// admit widens the folder's channels and depth to hold an image of this model.
func (f *imageFolder) admit(model color.Model) {
	if palette, ok := model.(color.Palette); ok {
		if slices.ContainsFunc(palette, func(c color.Color) bool { rgb := levels(c); return rgb[0] != rgb[1] || rgb[1] != rgb[2] }) {
			f.channels = 3
		}
		return
	}
	if model != color.GrayModel && model != color.Gray16Model {
		f.channels = 3
	}
	f.deep = f.deep || model == color.Gray16Model || model == color.RGBA64Model || model == color.NRGBA64Model
}

// levels returns red, green and blue as the file has them, whatever the opacity.
func levels(c color.Color) [3]uint16 {
	switch c := c.(type) {
	case color.NRGBA:
		return [3]uint16{uint16(c.R) * 0x101, uint16(c.G) * 0x101, uint16(c.B) * 0x101}
	case color.NRGBA64:
		return [3]uint16{c.R, c.G, c.B}
	}
	r, g, b, _ := c.RGBA()
	return [3]uint16{uint16(r), uint16(g), uint16(b)}
}

func readImages[T byte | float64](ctx context.Context, f *imageFolder, rows []T, convert func(level uint16) T) error {
	plane := f.size.X * f.size.Y
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i*f.channels*plane < len(rows) && running.Err() == nil; i++ {
		row := rows[i*f.channels*plane:]
		group.Go(func() error {
			return f.withImage(f.files[i], func(file *io.SectionReader) error {
				picture, _, err := image.Decode(file)
				if err != nil {
					return err
				}
				for pixel := range plane {
					rgb := levels(picture.At(pixel%f.size.X, pixel/f.size.X))
					for channel, level := range rgb[:f.channels] {
						row[channel*plane+pixel] = convert(level)
					}
				}
				return nil
			})
		})
	}
	return errors.Join(group.Wait(), ctx.Err())
}
