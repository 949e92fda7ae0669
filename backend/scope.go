package backend

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/backend/internal/driver"
)

// A Scope is a sequence of primitives on one backend, for one goroutine. It owns
// the matrices made in it until Close. After the first error, or once its context
// is done, every primitive does nothing, so an algorithm checks [Scope.Err] only
// before it trusts a result.
//
// Primitives act on each member of a batch. An input that is a batch of one
// serves every member.
//
// On a GPU, primitives are queued, and only those that return results to the host
// wait. Each scope from [Backend.Scope] has a queue of its own, so several run side
// by side. A matrix may be used in any scope of its backend: primitives that touch
// it take effect in the order that they were called.
type Scope struct {
	backend *Backend
	queue   driver.Queue // shared with nested scopes
	state   *scopeState  // likewise
	newest  *storage     // of those that it owns
	root    bool
}

type scopeState struct {
	ctx context.Context
	err error
	// The scope fails with overLimit, unless that is nil, once primitivesLeft is spent.
	primitivesLeft int
	overLimit      error
}

// Scope starts a scope that stops when ctx is done.
func (b *Backend) Scope(ctx context.Context) *Scope {
	return &Scope{backend: b, queue: b.driver.Queue(ctx), state: &scopeState{ctx: ctx}, root: true}
}

// Nested starts a scope for temporaries. It shares its parent's queue and error.
func (s *Scope) Nested() *Scope { return &Scope{backend: s.backend, queue: s.queue, state: s.state} }

// Backend returns the backend that the scope runs on.
func (s *Scope) Backend() *Backend { return s.backend }

// Close frees the matrices that were made in the scope.
func (s *Scope) Close() {
	for s.newest != nil {
		s.release(&s.newest)
	}
	if s.root {
		s.queue.Retire()
	}
}

// Free frees matrices, and with them all their views, before the scope closes.
func (s *Scope) Free(matrices ...Matrix) {
	for _, m := range matrices {
		link := &s.newest
		for *link != nil && *link != m.storage {
			link = &(*link).older
		}
		if *link != nil {
			s.release(link)
		}
	}
}

// release frees the storage at a link of the scope's list, and takes it out.
func (s *Scope) release(link **storage) {
	memory := *link
	if !memory.borrowed {
		s.backend.driver.Pool().Put(memory.block)
	}
	*link, memory.block, memory.older = memory.older, nil, nil
}

// Err returns the first error, or the context's.
func (s *Scope) Err() error {
	if s.state.err == nil {
		s.state.err = s.state.ctx.Err()
	}
	return s.state.err
}

// Fail records err, unless it is nil or the scope has failed already.
func (s *Scope) Fail(err error) {
	if s.state.err == nil {
		s.state.err = err
	}
}

// Limit makes the scope fail with err after so many more primitives, counting those of its nested scopes.
func (s *Scope) Limit(primitives int, err error) {
	s.state.primitivesLeft, s.state.overLimit = primitives, err
}

// Synchronize waits until the device has finished the scope's work, and returns [Scope.Err].
func (s *Scope) Synchronize() error {
	if s.Err() == nil {
		s.Fail(s.queue.Synchronize())
	}
	return s.Err()
}

// New returns a row-major batch with arbitrary contents.
func (s *Scope) New(precision Precision, batch, rows, cols int) Matrix {
	m := Matrix{view: driver.Dense(nil, precision == Float32, batch, rows, cols)}
	if !s.require(min(batch, rows, cols) > 0, "New", "an empty matrix", m) {
		return m
	}
	if float64(batch)*float64(rows)*float64(cols) > math.MaxInt/16 {
		s.Fail(fmt.Errorf("%w: no device holds %v", ErrOutOfMemory, m))
		return m
	}
	block, err := s.queue.Allocate(batch * rows * cols * precision.Size())
	if err != nil {
		s.Fail(err)
		return m
	}
	return s.own(m.view, block, false)
}

// Like returns a new matrix with the shape and precision of m.
func (s *Scope) Like(m Matrix) Matrix { return s.New(m.Precision(), m.Batch(), m.Rows(), m.Cols()) }

func (s *Scope) own(view driver.Matrix, block *driver.Block, borrowed bool) Matrix {
	view.Block = block
	s.newest = &storage{owner: s.backend, block: block, borrowed: borrowed, older: s.newest}
	return Matrix{view: view, storage: s.newest}
}

// require fails the scope unless ok, and reports whether work may go on.
func (s *Scope) require(ok bool, primitive, fault string, operands ...Matrix) bool {
	if !ok {
		s.Fail(fmt.Errorf("backend: %s was given %s: %v", primitive, fault, slices.Clone(operands)))
	}
	return s.Err() == nil
}

// usable checks what every primitive needs: live, non-empty views on this
// backend, of which the first outputs are writable.
func (s *Scope) usable(primitive string, outputs int, operands ...Matrix) bool {
	s.state.primitivesLeft--
	if s.state.primitivesLeft < 0 {
		s.Fail(s.state.overLimit)
	}
	for i, m := range operands {
		switch {
		case m.storage == nil || m.storage.block == nil:
			return s.require(false, primitive, "a freed or unallocated matrix", m)
		case m.storage.owner != s.backend:
			return s.require(false, primitive, "a matrix of another backend", m)
		case m.outside || min(m.Batch(), m.Rows(), m.Cols()) < 1:
			return s.require(false, primitive, "a view that is empty or outside its matrix", m)
		case i < outputs && m.storage.borrowed && !m.storage.room:
			return s.require(false, primitive, "a borrowed matrix to write to", m)
		}
	}
	return s.Err() == nil
}

// conform checks usable operands against wanted shapes: each has the precision of
// the first, and its batch count unless it is an input that is a batch of one.
func (s *Scope) conform(primitive string, shapesFit bool, outputs int, operands ...Matrix) bool {
	if !s.usable(primitive, outputs, operands...) {
		return false
	}
	for i, m := range operands {
		shapesFit = shapesFit && m.Precision() == operands[0].Precision() &&
			(m.Batch() == operands[0].Batch() || i >= outputs && m.Batch() == 1)
	}
	return s.require(shapesFit, primitive, "shapes or precisions that do not fit", operands...)
}

func (m Matrix) is(rows, cols int) bool { return m.Rows() == rows && m.Cols() == cols }

// serves reports whether m has a matrix for each of so many members, or one for all.
func (m Matrix) serves(count int) bool { return m.Batch() == count || m.Batch() == 1 }

// flags returns a primitive's verdict on each member; after an error all have failed.
func (s *Scope) flags(batch int, failed []bool, err error) []bool {
	s.Fail(err)
	if s.Err() != nil {
		return slices.Repeat([]bool{true}, max(batch, 0))
	}
	return failed
}

var errHostShape = errors.New("backend: the host matrix's shape and strides do not fit its data")
