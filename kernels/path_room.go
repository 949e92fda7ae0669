package kernels

// A pathSolver holds what the members of one call share, and the room that each needs only while it is finished.
type pathSolver struct {
	pathShape
	team                      *Team
	plan                      *PathPlan
	workspace                 Workspace[float64]
	leastPenalty, mostPenalty float64
	leastIndex                int

	framer     framer
	framerRoom []float64
	// weighed is the first of the weights that the framer holds.
	weighed *float64
	// spare is for any one step, and taus for a member's reflectors.
	spare, taus []float64
	// base has what each sample's divisor lacks of zᵀS·z, and zeros stand for a band of a wide member's targets.
	base, zeros []float64
	// leastSquares are those of each target's residuals under the least penalty.
	leastSquares []float64
	baseline     baseline
	// leastInverses are the 1/δ of a tall member's samples under that penalty.
	leastInverses []float64
	// loneSamples, ascending, are scored in lone and not in the tiles.
	loneSamples []int
	lone        lonePanel
	// tile is room for one, which serves unless the threads share them.
	tile scoreTile
	// long has a row for each column of A·V, or of a panel's residuals.
	long Matrix[float64]
	// z, if it is whole, has a column for each sample in the basis V.
	z Matrix[float64]
	// peaks are the greatest magnitudes in its rows, if the tiles are tried in float32.
	peaks []float64
	// transformed is room for another copy of A, once a member has needed that.
	transformed [][]float64
	// projections are VᵀAᵀB, or VᵀB if the members are wide. crossed is room for AᵀB.
	projections, crossed Matrix[float64]
	panel                coefficientPanel
}

func (s *pathSolver) takeRoom(room *arena) {
	m, n := s.samples, s.fullOrder()
	if s.weighted || s.plan.Intercept {
		s.framerRoom = room.vector(3 * m)
	}
	s.spare, s.taus = room.vector(max(2*n, s.features, s.targets)), room.vector(n)
	if s.keepsZ {
		s.long = room.matrix(max(n, s.panelWidth()), m)
	} else if !s.wide {
		s.long, s.crossed = room.matrix(s.panelWidth(), m), room.matrix(n, s.targets)
	}
	if s.penalties > 0 {
		s.base, s.zeros, s.leastSquares = room.vector(m), room.vector(min(m, widestBand)), room.vector(s.targets)
		s.leastInverses = room.vector(m)
	}
	if s.triesNarrow {
		s.peaks = room.vector(n)
	}
	if s.tiling.count == 1 {
		s.tile.takeRoom(room, s)
	}
	s.projections = room.matrix(n, s.targets)
	s.panel.takeRoom(room, n, s.panelWidth())
}

// borrow gives the solver and the members their room, in which the members lie so many entries apart.
func (s *pathSolver) borrow(members []pathMember) (stride int, ok bool) {
	var own, each arena
	s.takeRoom(&own)
	members[0].pathSolver = s
	members[0].takeRoom(&each)
	parts := s.workspace.borrow(own.used + len(members)*each.used)
	if parts == nil {
		return 0, false
	}
	room := arena{free: parts[0]}
	s.takeRoom(&room)
	for i := range members {
		members[i].pathSolver = s
		members[i].takeRoom(&room)
	}

	clear(s.zeros)
	fillVector(s.base, s.baseOf(1/float64(s.samples)))
	if s.framerRoom != nil {
		s.framer = newFramer(s.framerRoom, s.samples)
	}
	return each.used, true
}

// takeExtraRoom lets take have the room that it asks for, and reports whether there was so much.
func (s *pathSolver) takeExtraRoom(take func(*arena)) bool {
	var size arena
	take(&size)
	parts := s.workspace.borrow(size.used)
	if parts != nil {
		take(&arena{free: parts[0]})
	}
	return parts != nil
}

// A pathMember is one problem, weighted and centred, without its samples of no weight.
type pathMember struct {
	*pathSolver
	estimate *PathEstimate
	// inRange says that it has a Gram matrix of a usable size, and promising that this is worth reducing as it is.
	inRange, promising bool
	// mended says that its scores may lose less than its X.
	mended bool
	order  int // of G
	a, b   Matrix[float64]
	// roots are those of all its weights, if it has any, and norm is √Σw.
	roots []float64
	norm  float64
	// means are those of [A B], if there is an intercept.
	means []float64
	// lift is the τ of the τ·q·qᵀ that G gains in place of the null direction which centring leaves, q = √w/|√w|.
	lift float64

	// gram starts as the lower triangle of G, and basis ends as Vᵀ.
	gram, basis Matrix[float64]
	// T has d on its diagonal, and e[i] to the left of d[i].
	d, e []float64
	// reflectors are those of V, until it is formed.
	reflectors Reflectors[float64]
	units      unitFreeForm

	roomForA, roomForB Matrix[float64]
}

func (m *pathMember) takeRoom(room *arena) {
	n := m.fullOrder()
	m.gram, m.basis = room.matrix(n, n), room.matrix(n, n)
	m.d, m.e = room.vector(n), room.vector(n)
	switch {
	case m.plan.Kernel: // which is copied to gram
	case m.copiesA && m.wide:
		m.roomForA = room.matrix(m.samples, m.features)
	case m.copiesA:
		m.roomForA = room.matrix(m.features, m.samples).T()
	}
	if m.copiesB {
		m.roomForB = room.matrix(m.targets, m.samples).T()
	}
	if m.weighted {
		m.roots = room.vector(m.samples)
	}
	if m.plan.Intercept {
		m.means = room.vector(m.features + m.targets)
	}
	if !m.plan.Kernel {
		m.units.inverse, m.units.lengths = room.matrix(n, n), room.vector(n)
	}
}

// setOrder cuts the square matrices to it.
func (m *pathMember) setOrder(order int) {
	m.order = order
	for _, square := range [...]*Matrix[float64]{&m.gram, &m.basis, &m.units.inverse} {
		square.Rows, square.Cols = order, order
	}
}

// root returns that of sample i's weight.
func (m *pathMember) root(i int) float64 {
	if m.weighted {
		return m.roots[i]
	}
	return 1
}
