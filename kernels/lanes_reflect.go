package kernels

// makeReflector overwrites x with the v for which (I − τvvᵀ)·x = β·e₁.
func (g *group[T]) makeReflector(x laneVector[T], beta, tau []T) {
	g.makeSplitReflector(x.entry(0), x.slice(1, x.length), beta, tau)
}

// makeSplitReflector does so for an x whose first entry lies apart from the rest.
func (g *group[T]) makeSplitReflector(head []T, tail laneVector[T], beta, tau []T) {
	squares, factors := g.spare[:g.width], g.spare[g.width:]
	clear(squares)
	g.addSquares(squares, tail)
	g.lanes.reflector(g.count, &head[0], &squares[0], &beta[0], &tau[0], &factors[0])
	g.scale(tail, factors)
}

// reflect overwrites C with (I − τvvᵀ)·C.
func (g *group[T]) reflect(v laneVector[T], tau []T, c laneMatrix[T], work laneVector[T]) {
	if v.length == 1 || c.cols == 0 {
		return
	}
	weights := work.slice(0, c.cols)
	clear(work.data[:c.cols*g.width])
	g.addProduct(1, c.t(), v, weights)
	g.scale(weights, tau)
	g.subtractOuter(weights, v, c.t())
}

// reflectSplit does so for v = (1, tail), and a C whose first row lies apart from the rest.
func (g *group[T]) reflectSplit(tail laneVector[T], tau []T, first laneVector[T], rest laneMatrix[T], work laneVector[T]) {
	if rest.cols == 0 {
		return
	}
	weights := work.slice(0, rest.cols)
	g.copyVector(weights, first)
	g.addProduct(1, rest.t(), tail, weights)
	g.scale(weights, tau)
	g.subtractOuter(weights, tail, rest.t())
	g.micro.block.combine(weights.length, g.width, &weights.entry(0)[0], weights.stride, &first.entry(0)[0], first.stride, -1, 1)
}
