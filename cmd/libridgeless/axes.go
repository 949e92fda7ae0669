package main

import (
	"slices"
	"strconv"
)

// An axis is one or more batch axes along which every operand is evenly spaced.
type axis struct {
	length  int
	strides []int // in bytes, by operand
	step    int   // in the row-major numbering of the members
}

// broadcast returns the shape that two shapes broadcast to.
func broadcast(a, b []int) (shape []int, ok bool) {
	if len(a) < len(b) {
		a, b = b, a
	}
	shape = slices.Clone(a)
	tail := shape[len(a)-len(b):]
	for i, length := range b {
		switch {
		case tail[i] == 1:
			tail[i] = length
		case length != 1 && length != tail[i]:
			return nil, false
		}
	}
	return shape, true
}

// rowMajorStrides returns the strides of a shape whose entries have the given size. Axes of length 1 get 0.
func rowMajorStrides(shape []int, size int) []int {
	strides := make([]int, len(shape))
	for i, length := range slices.Backward(shape) {
		if length > 1 {
			strides[i] = size
		}
		size *= length
	}
	return strides
}

// arrangeAxes picks the axis along which members are solved together. The others are looped over.
func (p *plan) arrangeAxes() {
	p.outer = p.mergedAxes()
	p.inner = axis{length: 1, strides: make([]int, len(p.operands))}
	chosen := -1
	for i, candidate := range p.outer {
		if p.merit(candidate) > p.merit(p.inner) {
			p.inner, chosen = candidate, i
		}
	}
	if chosen >= 0 {
		p.outer = slices.Delete(p.outer, chosen, chosen+1)
	}
}

func (p *plan) mergedAxes() []axis {
	var axes []axis
	steps := rowMajorStrides(p.batch, 1)
	for i, length := range p.batch {
		if length == 1 {
			continue
		}
		next := axis{length: length, step: steps[i]}
		for _, o := range p.operands {
			next.strides = append(next.strides, o.strideAlong(i, len(p.batch)))
		}
		if last := len(axes) - 1; last >= 0 && axes[last].continues(next) {
			next.length *= axes[last].length
			axes = axes[:last]
		}
		axes = append(axes, next)
	}
	return axes
}

// continues reports whether one step of the axis goes on from the end of the next.
func (a axis) continues(next axis) bool {
	return slices.EqualFunc(a.strides, next.strides, func(own, inner int) bool { return own == inner*next.length })
}

// merit measures what solving an axis's members together saves.
func (p *plan) merit(a axis) float64 {
	const callInEntries = 256 // the fixed cost of a call, as the entries of a matrix that costs as much
	saving := float64(callInEntries)
	for i, o := range p.operands {
		varies := a.strides[i] != 0
		switch {
		case varies && !p.mixesSettings && (o.role == inPenalties || o.role == inRelative || o.role == inAbsolute):
			return 0 // a solver takes one setting for all its members
		case !varies && o.role == inA:
			saving += float64(p.m) * float64(p.n) // it is factored once
		}
	}
	// Of every length calls or factorisations, one is left.
	return saving * (1 - 1/float64(a.length))
}

// memberIndex writes the index of a member, given its place in row-major order.
func (p *plan) memberIndex(member int) string {
	index := make([]int, len(p.batch))
	for i, length := range slices.Backward(p.batch) {
		index[i], member = member%length, member/length
	}
	if len(index) == 1 {
		return strconv.Itoa(index[0])
	}
	return tuple(index)
}
