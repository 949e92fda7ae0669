package dataset

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A CIFAR-10 batch is 10,000 records of a label byte and 3,072 pixels.
const (
	cifarFolder = "cifar-10-batches-bin"
	cifarDim    = 3072
	cifarRecord = 1 + cifarDim
	cifarBatch  = 10_000
	cifarRemedy = "unpack https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz in the data folder (--data-dir or RIDGELESS_DATA)"
)

// cifar10 reads only the batches, and the part of the last, that hold the samples.
func cifar10(batches ...string) func(int, Options) (Source, error) {
	return func(samples int, options Options) (Source, error) {
		folder := filepath.Join(options.Dir, cifarFolder)
		if filepath.Base(options.Dir) == cifarFolder {
			folder = options.Dir
		}
		var paths []string
		for first := 0; first < samples; first += cifarBatch {
			path := filepath.Join(folder, batches[first/cifarBatch])
			if err := checkCIFARBatch(path, min(cifarBatch, samples-first), first); err != nil {
				return Source{}, err
			}
			paths = append(paths, path)
		}
		return Source{Dim: cifarDim, read: func(_ context.Context, pixels []byte) error {
			for i, path := range paths {
				if err := readCIFARBatch(path, pixels[i*cifarBatch*cifarDim:min(len(pixels), (i+1)*cifarBatch*cifarDim)]); err != nil {
					return err
				}
			}
			return nil
		}}, nil
	}
}

func checkCIFARBatch(path string, needed, before int) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s is missing; %s, or use train=synthetic:train test=synthetic:test, which need no download", path, cifarRemedy)
	case err != nil:
		return err
	case info.Size()%cifarRecord != 0 || info.Size() > cifarBatch*cifarRecord:
		return fmt.Errorf("%s is cut short or is not a CIFAR-10 binary batch: it has %d bytes, and a batch is 10,000 records of 3,073; %s",
			path, info.Size(), cifarRemedy)
	case info.Size() < int64(needed)*cifarRecord:
		held := int(info.Size() / cifarRecord)
		return fmt.Errorf("%s is cut short: it holds %d images, and %d are needed from it; ask for at most %d images, or %s",
			path, held, needed, before+held, cifarRemedy)
	}
	return nil
}

func readCIFARBatch(path string, pixels []byte) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader := bufio.NewReaderSize(file, 1<<20)
	var record [cifarRecord]byte
	for i := range len(pixels) / cifarDim {
		if _, err := io.ReadFull(reader, record[:]); err != nil {
			return fmt.Errorf("%s, image %d: %w", path, i, err)
		}
		if record[0] > 9 {
			return fmt.Errorf("%s is not a CIFAR-10 binary batch: image %d has the label %d; %s", path, i, record[0], cifarRemedy)
		}
		copy(pixels[i*cifarDim:], record[1:])
	}
	return nil
}
