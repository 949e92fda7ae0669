package linalg

import (
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// Go collects each time that the heap has doubled. In a program of a few megabytes that is every other call with
// a large result, and a collection takes longer than such a solve. So a loop of calls holds ballast: memory
// that is never touched, but that counts as heap. Collections then come that much further apart.
type ballast struct {
	mutex       sync.Mutex
	blocks      [][]float64
	unchecked   int    // bytes of results since the collections were counted
	collections uint64 // when the loop began, or the last block was added
	release     *time.Timer
}

const (
	ballastBlock, mostBallast = 4 << 20, 32 << 20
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
		b.release, b.collections = time.AfterFunc(ballastRest, b.drop), collectionsSoFar()
	}
	b.release.Reset(ballastRest)

	b.unchecked += bytes
	if b.unchecked >= ballastBlock/4 && len(b.blocks)*ballastBlock < mostBallast {
		b.unchecked = 0
		b.growIfCollected()
	}
}

// growIfCollected adds a block for a collection, so a heap that is seldom collected gets few.
func (b *ballast) growIfCollected() {
	if now := collectionsSoFar(); now > b.collections && heapHasRoom() {
		b.blocks, b.collections = append(b.blocks, unzeroed[float64](ballastBlock/8)), now
	}
}

func (b *ballast) drop() {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.blocks, b.unchecked, b.release = nil, 0, nil
}

func collectionsSoFar() uint64 {
	sample := []metrics.Sample{{Name: "/gc/cycles/automatic:gc-cycles"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// heapHasRoom reports whether ballast, which counts against GOMEMLIMIT, would be a small part of it.
func heapHasRoom() bool { return debug.SetMemoryLimit(-1) >= 32*mostBallast }
