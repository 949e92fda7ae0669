package dataset

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// A MAT file of level 5 (MATLAB's -v6 and -v7) is a 128-byte header and then elements,
// each a tag of type and size and its data. A variable is an element that holds four
// more: flags, shape, name and column-major entries. It may be wrapped in zlib.
const (
	matMagic      = "MATLAB "
	matHeaderSize = 128
	miUint8       = 2
	miMatrix      = 14
	miCompressed  = 15

	classDouble = 6 // the first of the numeric classes
	classUint8  = 9
	classUint64 = 15 // the last of them
	classOpaque = 17
	complexFlag = 0x800

	maxMATField  = 1 << 12 // bytes of a variable's flags, shape or name
	maxInflation = 1032    // deflate cannot shrink data more than this
)

var le = binary.LittleEndian

// matNumbers decode little-endian entries. MATLAB stores whole numbers in the smallest
// type that holds them, whatever the variable's class.
var matNumbers = map[uint32]struct {
	size   int
	decode func([]byte) float64
}{
	1:       {1, func(b []byte) float64 { return float64(int8(b[0])) }},
	miUint8: {1, func(b []byte) float64 { return float64(b[0]) }},
	3:       {2, func(b []byte) float64 { return float64(int16(le.Uint16(b))) }},
	4:       {2, func(b []byte) float64 { return float64(le.Uint16(b)) }},
	5:       {4, func(b []byte) float64 { return float64(int32(le.Uint32(b))) }},
	6:       {4, func(b []byte) float64 { return float64(le.Uint32(b)) }},
	7:       {4, func(b []byte) float64 { return float64(math.Float32frombits(le.Uint32(b))) }},
	9:       {8, func(b []byte) float64 { return math.Float64frombits(le.Uint64(b)) }},
	12:      {8, func(b []byte) float64 { return float64(int64(le.Uint64(b))) }},
	13:      {8, func(b []byte) float64 { return float64(le.Uint64(b)) }},
}

var refusedClasses = map[uint32]string{1: "a cell array", 2: "a struct", 4: "text", 5: "a sparse matrix"}

var errDamagedMAT = errors.New("the MAT file is damaged")

// A matVariable has been read up to its entries.
type matVariable struct {
	order   binary.ByteOrder
	entries io.Reader
	most    int64 // the bytes that its element could hold
	flags   uint32
	shape   []int
	name    string
	stored  uint32 // a key of matNumbers
}

// findMAT opens the named array of real numbers, or the file's only variable.
func findMAT(file *io.SectionReader, name string) (*matVariable, error) {
	order, err := readMATHeader(file)
	if err != nil {
		return nil, err
	}
	var names []string
	var chosen *matVariable
	for at := int64(matHeaderSize); at < file.Size(); {
		v := &matVariable{order: order, entries: io.NewSectionReader(file, at, file.Size()-at)}
		kind, size, _, err := v.tag()
		if err != nil {
			return nil, err
		}
		if at += 8; size > file.Size()-at {
			return nil, fmt.Errorf("%w: a variable claims %d bytes and %d follow", errCutShort, size, file.Size()-at)
		}
		v.entries, v.most = io.NewSectionReader(file, at, size), size
		if err := v.readHeader(kind); err != nil {
			return nil, err
		}
		if at += size; v.name == "" {
			continue // MATLAB's own bookkeeping
		}
		if names = append(names, v.name); v.name == name || name == "" {
			chosen = v
		}
	}
	switch {
	case len(names) == 0:
		return nil, errors.New("it holds no variables")
	case chosen == nil:
		return nil, fmt.Errorf("it has no variable %q, only %.64q", name, names)
	case name == "" && len(names) > 1:
		return nil, fmt.Errorf("it holds the variables %.64q; pick one as FILE.mat:NAME", names)
	}
	return chosen, chosen.openEntries()
}

func readMATHeader(file *io.SectionReader) (binary.ByteOrder, error) {
	header := make([]byte, matHeaderSize)
	err := readFull(io.NewSectionReader(file, 0, matHeaderSize), header)
	order := map[string]binary.ByteOrder{"IM": le, "MI": binary.BigEndian}[string(header[126:])]
	switch {
	case err != nil && (bytes.HasPrefix(header, []byte(matMagic)) || !errors.Is(err, errCutShort)):
		return nil, err
	case order != nil && order.Uint16(header[124:]) == 0x200:
		return nil, errors.New("it is a MAT v7.3 (HDF5) file, which cannot be read; save it with save(..., '-v7'), or with numpy.save")
	case order == nil || order.Uint16(header[124:]) != 0x100:
		return nil, errors.New("it is not a MAT file of the kind that save(..., '-v7') and scipy.io.savemat write")
	}
	return order, nil
}

// tag reads an element's type, the size of its data and the padding after that.
func (v *matVariable) tag() (kind uint32, size, padding int64, err error) {
	var word [4]byte
	if err := readFull(v.entries, word[:]); err != nil {
		return 0, 0, 0, err
	}
	if kind = v.order.Uint32(word[:]); kind>>16 != 0 { // up to four bytes of data share the tag
		size = int64(kind >> 16)
		if size > 4 {
			return 0, 0, 0, errDamagedMAT
		}
		return kind & 0xffff, size, 4 - size, nil
	}
	err = readFull(v.entries, word[:])
	size = int64(v.order.Uint32(word[:]))
	return kind, size, -size & 7, err
}

func (v *matVariable) field(leastSize int64) ([]byte, error) {
	_, size, padding, err := v.tag()
	if err != nil {
		return nil, err
	}
	if size < leastSize || size > maxMATField {
		return nil, errDamagedMAT
	}
	data := make([]byte, size+padding)
	return data[:size], readFull(v.entries, data)
}

func (v *matVariable) readHeader(kind uint32) (err error) {
	if kind == miCompressed {
		v.most *= maxInflation
		if v.entries, err = zlib.NewReader(bufio.NewReaderSize(v.entries, 1<<16)); err != nil {
			return fmt.Errorf("%w (%w)", errDamagedMAT, err)
		}
		if kind, _, _, err = v.tag(); err != nil {
			return err
		}
	}
	if kind != miMatrix {
		return errDamagedMAT
	}
	flags, err := v.field(4)
	if err != nil {
		return err
	}
	if v.flags = v.order.Uint32(flags); v.flags&0xff != classOpaque {
		shape, err := v.field(4)
		if err != nil {
			return err
		}
		for length := range slices.Chunk(shape[:len(shape)&^3], 4) {
			v.shape = append(v.shape, int(v.order.Uint32(length)&math.MaxInt32))
		}
	}
	name, err := v.field(0)
	v.name = string(name)
	return err
}

// openEntries checks that the variable is an array of real numbers, and that all are there.
func (v *matVariable) openEntries() error {
	const remedy = "save a full array of real numbers"
	if class := v.flags & 0xff; class < classDouble || class > classUint64 {
		what, known := refusedClasses[class]
		if !known {
			what = "an object, such as a table"
		}
		return fmt.Errorf("%.64q is %s; %s", v.name, what, remedy)
	}
	if v.flags&complexFlag != 0 {
		return fmt.Errorf("%.64q is complex; %s", v.name, remedy)
	}
	if slices.Contains(v.shape, 0) {
		return fmt.Errorf("%.64q is empty: its shape is %v", v.name, v.shape)
	}
	stored, size, _, err := v.tag()
	if err != nil {
		return err
	}
	number, known := matNumbers[stored]
	if !known {
		return errDamagedMAT
	}
	claimed := float64(number.size) // a float, so that it cannot overflow
	for _, length := range v.shape {
		claimed *= float64(length)
	}
	if claimed != float64(size) || size > v.most {
		return fmt.Errorf("%w: %.64q claims the shape %v, or %.0f bytes, and holds no more than %d", errDamagedMAT, v.name, v.shape, claimed, min(size, v.most))
	}
	v.stored = stored
	return nil
}

// numbers returns a function that gives the entries one by one.
func (v *matVariable) numbers() func() (float64, error) {
	number, reader := matNumbers[v.stored], bufio.NewReaderSize(v.entries, 1<<16)
	entry := make([]byte, number.size)
	v.entries = reader
	return func() (float64, error) {
		err := readFull(reader, entry)
		if v.order != le {
			slices.Reverse(entry)
		}
		return number.decode(entry), err
	}
}
