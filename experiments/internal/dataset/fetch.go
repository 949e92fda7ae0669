package dataset

// A download is a published file: a gzipped tar of a set's folder, or the set's one file.
type download struct {
	url    string
	size   int64
	sha256 string
}
