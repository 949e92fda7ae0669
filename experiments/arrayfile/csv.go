package arrayfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	separatorLine = regexp.MustCompile(`^"?sep=(.)"?[,; ]*\n`)
	quoted        = regexp.MustCompile(`"[^"]*"`)
)

// A row is a line of a table, without the empty cells at its end.
type row struct {
	line  int
	cells []string
}

// A table is a CSV file being read.
type table struct {
	options   Options
	text      string
	separator rune
	reader    *csv.Reader
	emptyRows int
}

func readCSV(file *io.SectionReader, options Options) (Array, error) {
	// The text is held whole, beside up to eight bytes of numbers for every two of text.
	if err := fitsInMemory(5 * float64(file.Size())); err != nil {
		return Array{}, err
	}
	var decoded strings.Builder
	decoded.Grow(int(file.Size()))
	if _, err := io.Copy(&decoded, transform.NewReader(file, unicode.BOMOverride(transform.Nop))); err != nil {
		return Array{}, err
	}
	text := strings.ReplaceAll(strings.ReplaceAll(decoded.String(), "\r\n", "\n"), "\r", "\n")
	if strings.ContainsRune(text, 0) {
		return Array{}, errors.New("not an npy, npz or CSV file; save it with numpy.save, or as UTF-8 CSV")
	}
	t := &table{options: options, text: text, separator: findSeparator(text)}
	if match := separatorLine.FindStringSubmatch(text); match != nil {
		t.text, t.separator = text[len(match[0])-1:], []rune(match[1])[0]
	}
	t.reader = csv.NewReader(strings.NewReader(t.text))
	t.reader.Comma, t.reader.FieldsPerRecord = t.separator, -1
	t.reader.TrimLeadingSpace, t.reader.LazyQuotes = t.separator != '\t', true
	return t.read()
}

// isComment tells "# text" from a first column named "#", and from Excel's "#N/A".
func isComment(line string) bool {
	rest, ok := strings.CutPrefix(strings.TrimSpace(line), "#")
	return ok && !excelError.MatchString("#"+rest) && strings.IndexAny(rest, ",;\t") != 0
}

// findSeparator looks at the last line with a digit, since titles and names may hold any mark.
func findSeparator(text string) rune {
	for text != "" {
		start := strings.LastIndexByte(text, '\n')
		line := text[start+1:]
		text = text[:max(start, 0)]
		if isComment(line) || !strings.ContainsAny(line, "0123456789") && text != "" {
			continue
		}
		line = quoted.ReplaceAllString(strings.TrimSpace(line), "0")
		for _, separator := range ";\t|, " {
			if strings.ContainsRune(line, separator) {
				return separator
			}
		}
		break
	}
	return ','
}

// next returns the next row that holds anything, or io.EOF.
func (t *table) next() (row, error) {
	for {
		start := t.reader.InputOffset()
		cells, err := t.reader.Read()
		if err != nil {
			return row{}, err
		}
		raw := strings.TrimSpace(t.text[start:t.reader.InputOffset()])
		if isComment(raw) && strings.Contains(raw, "\n") {
			line, _ := t.reader.FieldPos(0)
			return row{}, fmt.Errorf("line %d: a quote is opened and not closed; remove it", line)
		}
		if raw == "" || isComment(raw) {
			continue
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		line, _ := t.reader.FieldPos(0)
		switch {
		case len(cells) > 0:
			return row{line, cells}, nil
		case raw == `""`: // pandas writes a missing value of a single column so
			return row{line, []string{""}}, nil
		}
		t.emptyRows++
	}
}

func (t *table) join(r row) string { return strings.Join(r.cells, string(t.separator)) }

// counts reports whether the cells are the whole numbers from first on.
func counts(cells []string, first int) bool {
	for i, cell := range cells {
		if cell != strconv.Itoa(first+i) {
			return false
		}
	}
	return true
}

// isHeading reports whether a row above the numbers is a title or names the columns.
func isHeading(r row) bool {
	if len(r.cells) > 1 && r.cells[0] == "" && counts(r.cells[1:], 0) {
		return true // pandas's default: ",0,1,2"
	}
	return slices.ContainsFunc(r.cells, isName) &&
		!slices.ContainsFunc(r.cells, func(cell string) bool { return cell != "" && !isName(cell) })
}

// readHeader returns the last heading, if there is one, and the first row of numbers.
func (t *table) readHeader() (header, first row, err error) {
	for first, err = t.next(); err == nil; first, err = t.next() {
		forced := t.options.Header == Yes && header.cells == nil
		if t.options.Header == No || !forced && !isHeading(first) {
			break
		}
		if len(header.cells) == 1 && len(first.cells) == 1 && strings.ContainsAny(first.cells[0], "0123456789") {
			break // under a column's name, "about 1.5" is a mistyped value
		}
		header = first
		t.options.Notify(fmt.Sprintf("skipped line %d, %.40q, as a header", header.line, t.join(header)))
	}
	if errors.Is(err, io.EOF) {
		return header, first, errors.New("it has no rows of numbers")
	}
	if err == nil && t.options.Header == Auto && header.cells == nil {
		named := len(first.cells) > 2 && isName(first.cells[0]) && counts(first.cells[1:], 0)
		if named || counts(first.cells, 0) {
			err = fmt.Errorf("line %d, %.40q, may be data or the column numbers that pandas writes; pass --header yes or --header no",
				first.line, t.join(first))
		}
	}
	return header, first, err
}

// hasIndex decides from the top of the table whether its first column names the rows.
func (t *table) hasIndex(header, first row) bool {
	switch {
	case t.options.Index != Auto:
		return t.options.Index == Yes
	case len(first.cells) < 2:
		return false
	case header.cells == nil:
		return isName(first.cells[0])
	}
	// R's write.table leaves out the corner. Under one name, "1,5" may be a decimal instead.
	fromR := len(header.cells) == len(first.cells)-1 && first.cells[0] == "1" && t.separator == ' '
	return fromR || header.cells[0] == "" || header.cells[0] == "Unnamed: 0" || isName(first.cells[0])
}

func (t *table) read() (Array, error) {
	header, first, err := t.readHeader()
	if err != nil {
		return Array{}, err
	}
	width, skip := len(first.cells), 0
	if t.hasIndex(header, first) {
		skip = 1
	}
	if width == skip {
		return Array{}, errors.New("it has no column beside the index; pass --index no")
	}
	if names := len(header.cells); names > 0 && names != width && names != width-skip && t.options.Header == Auto {
		return Array{}, fmt.Errorf("line %d has %d names but line %d has %d values; fill in the missing ones, "+
			"pass --header yes to skip the names, or start the file with a line sep=; if its commas are decimal marks", header.line, names, first.line, width)
	}
	// Row names are trusted without a header's word for it only if every row has one.
	allNamed := t.options.Index == Auto && skip == 1 && isName(first.cells[0]) && (header.cells == nil || header.cells[0] != "")

	numbers := numberReader{separator: t.separator, decimalComma: t.options.DecimalComma}
	var values []float64
	var firstColumn []string
	for r := first; !errors.Is(err, io.EOF); r, err = t.next() {
		if err != nil {
			return Array{}, err
		}
		if len(r.cells) != width {
			return Array{}, fmt.Errorf("line %d has %d values but line %d has %d; fill in the missing ones or remove the line",
				r.line, len(r.cells), first.line, width)
		}
		if allNamed && !isName(r.cells[0]) {
			return Array{}, fmt.Errorf("line %d, column 1: %.40q is not a number; correct it, or pass --header yes or --index yes if it is a name",
				first.line, first.cells[0])
		}
		firstColumn = append(firstColumn, strings.Clone(r.cells[0]))
		for column := skip; column < width; column++ {
			value, err := numbers.read(cell{r.cells[column], r.line, column + 1})
			if err != nil {
				return Array{}, fmt.Errorf("%w%s", err, t.hint(r.line == first.line && header.cells == nil, column == 0 && width > 1))
			}
			values = append(values, value)
		}
	}
	if err := numbers.checkMarks(); err != nil {
		return Array{}, err
	}
	if skip == 0 && t.options.Index == Auto && width > 1 && mayBeIndex(header, firstColumn) {
		return Array{}, fmt.Errorf("the first column counts %s, %s, ... from line %d, so it may be data or row numbers; pass --index yes or --index no",
			firstColumn[0], firstColumn[1], first.line)
	}
	if skip == 1 {
		t.options.Notify("skipped the first column as an index")
	}
	if t.emptyRows > 0 {
		t.options.Notify(fmt.Sprintf("skipped %d row(s) of empty cells", t.emptyRows))
	}
	shape := []int{len(firstColumn), width - skip}
	if shape[1] == 1 {
		shape = shape[:1] // a single column is a vector
	}
	return Array{Shape: shape, Float64: values, Stored: "float64"}, nil
}

// mayBeIndex reports whether a column looks like row numbers. A few lines typed with
// no header, such as "1,2" "2,4" "3,6", are taken as they stand.
func mayBeIndex(header row, column []string) bool {
	if header.cells != nil {
		return len(column) >= 2 && (counts(column, 0) || counts(column, 1))
	}
	return len(column) >= 3 && counts(column, 0) || len(column) >= 4 && counts(column, 1)
}

func (t *table) hint(inFirstLine, inFirstColumn bool) (hint string) {
	if inFirstLine && t.options.Header == Auto {
		hint += ", or pass --header yes if the line names the columns"
	}
	if inFirstColumn && t.options.Index == Auto {
		hint += ", or pass --index yes if the column names the rows"
	}
	return hint
}
