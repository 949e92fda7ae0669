package arrayfile

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Write saves the array as npy, CSV or TSV, by the path's extension, with every
// digit needed to read it back exactly. The file is replaced whole or not at all.
func Write(path string, array Array) error {
	if count(array.Shape) != float64(len(array.Float64)+len(array.Float32)) || (len(array.Float64) == 0) == (len(array.Float32) == 0) {
		return fmt.Errorf("cannot write %s: the entries do not fill the shape %v", path, array.Shape)
	}
	file, err := createBeside(path, len(array.Shape))
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	w := bufio.NewWriterSize(file, 1<<20)
	if len(array.Float32) > 0 {
		encode(w, path, array.Shape, array.Float32)
	} else {
		encode(w, path, array.Shape, array.Float64)
	}
	if err = errors.Join(w.Flush(), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// CheckWrite reports why [Write] would refuse an array of so many dimensions, so
// that a caller can find out before computing it.
func CheckWrite(path string, dimensions int) error {
	file, err := createBeside(path, dimensions)
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

// separatorOf returns the separator of a text format, or 0.
func separatorOf(path string) byte {
	return map[string]byte{".csv": ',', ".tsv": '\t'}[strings.ToLower(filepath.Ext(path))]
}

// createBeside creates the temporary file that is to become path.
func createBeside(path string, dimensions int) (*os.File, error) {
	isText := separatorOf(path) != 0
	info, err := os.Stat(path)
	switch {
	case err == nil && !info.Mode().IsRegular():
		return nil, fmt.Errorf("cannot write %s: it is a folder or a device; name a file", path)
	case !isText && !strings.EqualFold(filepath.Ext(path), ".npy"):
		return nil, fmt.Errorf("cannot write %s: the name must end in .npy, .csv or .tsv", path)
	case isText && dimensions > 2:
		return nil, fmt.Errorf("cannot write %s: a table holds 2 dimensions and the result has %d; name an .npy file", path, dimensions)
	}
	folder := filepath.Dir(path)
	file, err := os.OpenFile(filepath.Join(folder, ".partial-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot write %s: there is no folder %s; create it first", path, folder)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	return file, nil
}

// encode leaves any error in w, for Flush to return.
func encode[T float32 | float64](w *bufio.Writer, path string, shape []int, entries []T) {
	size, separator := binary.Size(T(0)), separatorOf(path)
	if separator == 0 {
		_, _ = w.Write(npyPrefix(size, shape))
		for chunk := range slices.Chunk(entries, chunkEntries) {
			_ = binary.Write(w, le, chunk)
		}
		return
	}
	columns := 1
	if len(shape) == 2 {
		columns = shape[1]
	}
	for i, entry := range entries {
		text := strconv.AppendFloat(w.AvailableBuffer(), float64(entry), 'g', -1, 8*size)
		if !bytes.ContainsAny(text, ".eIN") {
			text = append(text, ".0"...) // so that 0, 1, 2 is never taken for a header or an index
		}
		end := separator
		if (i+1)%columns == 0 {
			end = '\n'
		}
		_, _ = w.Write(append(text, end))
	}
}

// npyPrefix returns a version 1 header, padded so that the data is aligned to 64 bytes.
func npyPrefix(size int, shape []int) []byte {
	lengths := ""
	for _, length := range shape {
		lengths += strconv.Itoa(length) + ", "
	}
	header := fmt.Sprintf("{'descr': '<f%d', 'fortran_order': False, 'shape': (%s), }", size, lengths)
	header += strings.Repeat(" ", 63-(10+len(header))%64) + "\n"
	return append(le.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(header))), header...)
}
