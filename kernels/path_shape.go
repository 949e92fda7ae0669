package kernels

// A pathShape is that of every member: A is samples×features, and B is samples×targets.
type pathShape struct {
	samples, features, targets int
	penalties                  int // that are scored
	columns                    int // of X
	// wide says that G has a row for each sample, as a kernel does. Otherwise it has one for each feature.
	wide     bool
	weighted bool
	// copiesA and copiesB are false where the caller's matrix serves as it is.
	copiesA, copiesB bool
	tiling           scoreTiling
	// keepsZ says that a tall member's A·V is formed whole, and not band by band as it is scored.
	keepsZ bool
	// triesNarrow says that the tiles are worth a try in float32.
	triesNarrow bool
}

func (p *Paths[S]) shape() pathShape {
	s := pathShape{samples: p.A.Rows, features: p.A.Cols, targets: p.B.Cols, columns: p.Columns(p.B.Cols)}
	s.weighted = p.Weights.present()
	s.wide = s.samples <= s.features || p.Intercept && s.samples == s.features+1
	if p.Goal != OwnPenalties {
		s.penalties = len(p.Lambdas)
	}
	if s.penalties > 0 {
		const fewFeatures = 32 // whose product costs little beside a tile
		s.triesNarrow = p.MostNarrowLoss > 0 && s.repaysNarrowing()
		s.tiling = newScoreTiling(&s)
		s.keepsZ = !s.wide && (s.zFitsCache() || s.triesNarrow || s.tiling.count > 1 && s.features > fewFeatures)
	}
	const shortRow = 32 // below which products are quicker down the columns
	changed := s.weighted || p.Intercept || sizeOf[S]() == 4
	s.copiesA = changed || p.Kernel || s.keepsZ && s.features < shortRow && p.A.RowStride != 1
	s.copiesB = changed || !s.wide && s.penalties > 0 && p.B.RowStride != 1
	return s
}

// repaysNarrowing reports whether the products of the tiles far outweigh converting their operands and results.
func (s *pathShape) repaysNarrowing() bool {
	const leastOrder, fewestPairs, fewestSamples = 32, 192, 256
	return s.fullOrder() >= leastOrder && s.penalties*s.targets >= fewestPairs && s.samples >= fewestSamples
}

func (s *pathShape) zFitsCache() bool {
	return s.fullOrder()*s.samples*sizeOf[float64]() <= cachedBytes/4
}

// fullOrder returns that of G, unless some weights are zero.
func (s *pathShape) fullOrder() int {
	if s.wide {
		return s.samples
	}
	return s.features
}

// work returns about how many multiply-adds a member takes.
func (s *pathShape) work() int {
	const overhead = 1 << 13
	n := s.fullOrder()
	perEntry := 3*n + s.penalties*(s.targets+3) + s.columns
	return max(s.samples, s.features)*n*perEntry + overhead
}

// acrossLanes reports whether a group of members fits the cache, and is reduced sooner in step.
func (s *pathShape) acrossLanes() bool {
	const mostOrder, mostEntries = 32, 1 << 13
	return s.fullOrder() <= mostOrder && s.samples*(s.features+s.targets) <= mostEntries
}

// mostGrouped is the most members that are reduced in step.
const mostGrouped = 16

func (s *pathShape) groupLength() int {
	const smallMember = 1 << 10
	switch {
	case !s.acrossLanes():
		return 1
	case s.samples*(s.features+s.targets) > smallMember:
		return mostGrouped / 2
	}
	return mostGrouped
}

// panelWidth returns how many columns of X are found at once. Their residuals take little more room than A.
func (s *pathShape) panelWidth() int { return min(s.columns, max(s.fullOrder(), 1<<17/s.samples)) }
