package linalg

import (
	"runtime/debug"
	"sync"
	"time"
)

// Go collects each time that the heap has doubled. In a program of a few megabytes that is every other call with
// a large result, and a collection takes longer than such a solve. So a loop of calls holds ballast: memory
// that is never touched, but that counts as heap. Collections then come that much further apart.
type ballast struct {
	mutex     sync.Mutex
	blocks    [][]float64
	handedOut int // bytes of results since the last rest
	release   *time.Timer
}

const (
	ballastBlock, mostBallast = 4 << 20, 32 << 20
	// A larger heap is first paid for in page faults, so each byte of ballast waits for this many of results.
	resultsPerBallast = 2
	// Smaller results fill the heap slowly, and larger ones make it large themselves.
	leastCounted, mostCounted = 8 << 10, mostBallast / 2
	// ballastRest is the time without a counted result after which the ballast is dropped.
	ballastRest = 2 * time.Second
)

// heapBallast is shared by all solvers, as the heap is.
var heapBallast ballast

// count takes note of newly allocated results.
func (b *ballast) count(bytes int) {
	if bytes < leastCounted || bytes > mostCounted {
		return
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.release == nil {
		b.release = time.AfterFunc(ballastRest, b.drop)
	}
	b.release.Reset(ballastRest)

	b.handedOut += bytes
	next := (len(b.blocks) + 1) * ballastBlock
	if next <= mostBallast && b.handedOut >= resultsPerBallast*next && heapHasRoom() {
		b.blocks = append(b.blocks, unzeroed[float64](ballastBlock/8))
	}
}

func (b *ballast) drop() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.blocks, b.handedOut, b.release = nil, 0, nil
}

// heapHasRoom reports whether ballast, which counts against GOMEMLIMIT, would be a small part of it.
func heapHasRoom() bool { return debug.SetMemoryLimit(-1) >= 32*mostBallast }
