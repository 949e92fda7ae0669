//go:build cuda

package cuda

import (
	"errors"
	"sync"
	"sync/atomic"

	"gorgonia.org/cu"

	"github.com/ridgeless/ridgeless/backend/internal/cuda/nvidia"
)

// A track is a CUDA stream that can be made to wait for others.
type track struct {
	handle cu.Stream
	signal cu.Event // recorded on another track, for this one to wait for
}

// newTrack makes a blocking stream, so that it also follows anything that a library
// puts on the default stream. A device with one stream has only the default one.
func (d *device) newTrack() (t track, err error) {
	if d.mostStreams > 1 {
		if t.handle, err = cu.MakeStream(cu.DefaultStream); err != nil {
			return t, failure("making a stream", err)
		}
		handle := t.handle
		d.onClose(handle.Destroy)
	}
	if t.signal, err = cu.MakeEvent(cu.DisableTiming); err != nil {
		return t, failure("making an event", err)
	}
	signal := t.signal
	d.onClose(func() error { return cu.DestroyEvent(&signal) })
	return t, nil
}

// follow makes later work on t wait for the work so far on other. The host does not wait.
func (t track) follow(other track) error {
	if err := t.signal.Record(other.handle); err != nil {
		return failure("ordering two streams", err)
	}
	return failure("ordering two streams", t.handle.Wait(t.signal, 0))
}

// Queues share at most streamLimit streams. One more allocates and frees.
const (
	streamLimit = 8
	memorySlot  = streamLimit
	slots       = streamLimit + 1
)

// A stream is a track with its library handles. Its jobs are numbered from 1.
type stream struct {
	track
	slot     int           // its place in each history
	issued   atomic.Uint64 // the last job that is wholly queued
	finished atomic.Uint64 // the last job that the host has waited for
	users    int           // the queues that have borrowed it, under device.streamMutex

	mutex          sync.Mutex    // held for a whole job
	followed       [slots]uint64 // the last job of each stream that this one comes after
	blas           *nvidia.BLAS
	solver         *nvidia.Solver
	pinned         []byte // small transfers pass through it
	pinnedUsed     int
	bulk           []byte              // and large ones through this, once there has been one
	hostWorkspaces []*nvidia.Workspace // that queued work may still use
	hostBytes      int
}

// addStream makes the next stream. The caller holds streamMutex, and is in the context.
func (d *device) addStream() (err error) {
	s := &stream{slot: d.streamCount}
	if s.track, err = d.newTrack(); err != nil {
		return err
	}
	if s.blas, err = nvidia.NewBLAS(s.handle); err != nil {
		return err
	}
	d.onClose(s.blas.Close)
	if s.solver, err = nvidia.NewSolver(s.handle); err != nil {
		return err
	}
	d.onClose(s.solver.Close)
	if s.pinned, err = nvidia.AllocatePinned(pinnedBytes); err != nil {
		return err
	}
	d.onClose(func() error {
		s.reclaim()
		return errors.Join(nvidia.FreePinned(s.pinned), nvidia.FreePinned(s.bulk))
	})
	d.streams[s.slot] = s
	d.streamCount++
	return nil
}

// borrowStream returns a stream that no queue has, or failing that the least shared.
func (d *device) borrowStream() *stream {
	d.streamMutex.Lock()
	defer d.streamMutex.Unlock()
	chosen := d.streams[0]
	for _, s := range d.streams[:d.streamCount] {
		if s.users < chosen.users {
			chosen = s
		}
	}
	if chosen.users > 0 && d.streamCount < d.mostStreams && !d.crowded {
		d.crowded = d.inContext(d.addStream) != nil
		if !d.crowded {
			chosen = d.streams[d.streamCount-1]
		}
	}
	chosen.users++
	return chosen
}

func (d *device) borrowAgain(s *stream) *stream {
	d.streamMutex.Lock()
	defer d.streamMutex.Unlock()
	s.users++
	return s
}

func (d *device) returnStream(s *stream) {
	d.streamMutex.Lock()
	defer d.streamMutex.Unlock()
	s.users--
}

// wait blocks the host until the stream has finished.
func (s *stream) wait() error {
	if err := s.handle.Synchronize(); err != nil {
		return failure("computing", err)
	}
	s.finished.Store(s.issued.Load())
	s.reclaim()
	return nil
}

// reclaim takes back the host memory of work that has finished.
func (s *stream) reclaim() {
	for _, workspace := range s.hostWorkspaces {
		workspace.Free()
	}
	s.hostWorkspaces, s.hostBytes, s.pinnedUsed = nil, 0, 0
}
