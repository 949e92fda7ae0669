//go:build cuda

package cuda

import (
	"sync/atomic"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// A history holds, for each stream, the last job that used a block and the last that
// wrote to it. It stays with the block in the pool, so that the next owner, whose
// first use is a write, comes after the last.
type history struct{ used, written jobNumbers }

type jobNumbers [slots]atomic.Uint64

func historyOf(block *driver.Block) *history { return block.History.(*history) }

// ready reports whether s could overwrite the block without waiting for another stream's computing.
func (d *device) ready(s *stream, block *driver.Block) bool {
	used := &historyOf(block).used
	for slot := range streamLimit {
		last := used[slot].Load()
		if slot != s.slot && last > 0 && last > d.streams[slot].finished.Load() {
			return false
		}
	}
	return true
}

// comeAfter makes the later work of s wait for the given jobs of other streams.
func (d *device) comeAfter(s *stream, jobs *jobNumbers) error {
	for slot := range jobs {
		last := jobs[slot].Load()
		if slot == s.slot || last <= s.followed[slot] {
			continue
		}
		other := d.streams[slot]
		if last <= other.finished.Load() {
			continue
		}
		issued := other.issued.Load()
		if err := s.follow(other.track); err != nil {
			return err
		}
		s.followed[slot] = issued
	}
	return nil
}

// reads puts the job after every write to those inputs that are present.
func (j *job) reads(inputs ...driver.Matrix) {
	for _, m := range inputs {
		if m.Block == nil {
			continue
		}
		h := historyOf(m.Block)
		j.do(func() error { return j.comeAfter(j.stream, &h.written) })
		h.used[j.stream.slot].Store(j.number)
	}
}

// writes puts the job after every use of those outputs that are present.
func (j *job) writes(outputs ...driver.Matrix) {
	for _, m := range outputs {
		if m.Block == nil {
			continue
		}
		h := historyOf(m.Block)
		j.do(func() error { return j.comeAfter(j.stream, &h.used) })
		h.used[j.stream.slot].Store(j.number)
		h.written[j.stream.slot].Store(j.number)
	}
}
