package kernels

// deflationTolerance is the change, in units of the precision times a part's largest
// entry, that divide and conquer may make to that part in order to split a value off.
const deflationTolerance = 1

// spectralTuning holds the thresholds and block sizes of QR, SVD and Eigen. Tests shrink them,
// to cross each with a small matrix. Results depend on them, and never on the threads.
type spectralTuning struct {
	// qrLeafBytes is the width of a panel that is factored a column at a time, by the bytes in a column.
	qrLeafBytes ladder
	// reflectorBlock is how many reflectors are applied in one pair of products, by their length.
	reflectorBlock ladder
	// Each half of the eigenvectors is transformed back apart, if they have at least halvedCols columns and at most halvedBytes.
	halvedCols, halvedBytes int
	// qrPanel narrows that for QR, by the number of columns. One task updates qrStrip of them.
	qrPanel ladder
	qrStrip int
	// A tall matrix is factored in slabs of rows. Each has at least slabBytes, which
	// stay in L2, and slabAspect times as many rows as columns.
	slabBytes, slabAspect int

	// A pivoted QR goes by panels beyond pivotedPanelEntries, if both sides reach pivotedPanelSide.
	pivotedPanelEntries, pivotedPanelSide int

	// cachedReductionBytes is the size of a matrix that is reduced one reflector at a time.
	cachedReductionBytes int
	// panelSteps is how many steps of a one-stage reduction share one update of the matrix, by its order.
	panelSteps ladder
	// fusedBytes is the size of the groups of columns that bidiagonalization reads twice in a row.
	fusedBytes int
	// The pass over the matrix is cut in two from parallelPassBytes, and further into pieces of passPieceBytes.
	parallelPassBytes, passPieceBytes int

	// A bidiagonalization goes through a band from these orders on, without and with vectors.
	twoStageValues, twoStageVectors int
	// bandValues and bandVectors are the width of that band, by the order.
	bandValues, bandVectors ladder
	// A tridiagonalization does so once the matrix outgrows the cache: from these bytes on, with no vectors and with all.
	twoStageEigenvalues, twoStageEigenvectors int
	// symmetricBand is the width of its band, by the number of vectors.
	symmetricBand ladder
	// symmetricRows is the most rows of a symmetric product that one task takes.
	symmetricRows int
	// Bulges are chased in tiles of chaseSweeps sweeps by chaseSteps steps, and in
	// parallel if a sweep has parallelChase steps.
	chaseSweeps, chaseSteps, parallelChase int
	// The reflectors of diamondSweeps sweeps make a block, and diamondGroups such blocks
	// pass over the vectors together, in strips of at most diamondCols vectors.
	diamondSweeps, diamondGroups, diamondCols int

	// Repeated squaring finds k eigenpairs of order n while k·n² is at most squaringWork.
	squaringWork int
	// Inverse iteration takes the place of divide and conquer if at most one eigenpair in fewPairs, by the order, is wanted.
	fewPairs ladder
	// parallelDivision is the order from which a part of divide and conquer uses the team.
	parallelDivision int
	// secularTask is the number of terms, roots times poles, in one task.
	secularTask int
	// mergePanel is how many new vectors are formed in one product.
	mergePanel int
}

var tuning = spectralTuning{
	qrLeafBytes:    ladder{{0, 2 * lineBytes}, {3000, lineBytes}},
	reflectorBlock: ladder{{0, 16}, {96, 32}, {480, 64}, {1000, 96}, {4000, 192}},
	halvedCols:     96,
	halvedBytes:    2 << 20,
	qrPanel:        ladder{{0, 32}, {256, 48}, {768, 64}, {1200, 192}},
	qrStrip:        96,
	slabBytes:      256 << 10,
	slabAspect:     16,

	pivotedPanelEntries: 10000,
	pivotedPanelSide:    32,

	cachedReductionBytes: 56 << 10,
	panelSteps:           ladder{{0, 8}, {400, 16}, {2000, 32}},
	fusedBytes:           16 << 10,
	parallelPassBytes:    256 << 10,
	passPieceBytes:       2 << 20,

	twoStageValues:       720,
	twoStageVectors:      3000,
	bandValues:           ladder{{0, 24}, {1200, 32}, {4000, 64}},
	bandVectors:          ladder{{0, 64}},
	twoStageEigenvalues:  20e6,
	twoStageEigenvectors: 200e6,
	symmetricBand:        ladder{{0, 32}, {1500, 64}},
	symmetricRows:        96,
	chaseSweeps:          4,
	chaseSteps:           8,
	parallelChase:        20,
	diamondSweeps:        24,
	diamondGroups:        6,
	diamondCols:          256,

	squaringWork:     900,
	fewPairs:         ladder{{0, 4}, {100, 6}, {500, 12}},
	parallelDivision: 64,
	secularTask:      2048,
	mergePanel:       576,
}

// A ladder gives a value by size: that of the last rung whose size has been reached.
type ladder []struct{ size, value int }

func (l ladder) at(size int) (value int) {
	for _, rung := range l {
		if size >= rung.size {
			value = rung.value
		}
	}
	return value
}

// bandWidth returns the width of the band through which a matrix of n columns is bidiagonalized, or 1.
func bandWidth(n int, vectors bool) int {
	switch {
	case vectors && n >= tuning.twoStageVectors:
		return tuning.bandVectors.at(n)
	case !vectors && n >= tuning.twoStageValues:
		return tuning.bandValues.at(n)
	}
	return 1
}

// symmetricBandWidth returns the width of the band through which a matrix of order n is tridiagonalized for k vectors, or 1.
func symmetricBandWidth[T Float](n, k int) int {
	share := float64(k) / float64(n)
	least := (1-share)*float64(tuning.twoStageEigenvalues) + share*float64(tuning.twoStageEigenvectors)
	if square(float64(n))*float64(sizeOf[T]()) < least {
		return 1
	}
	return tuning.symmetricBand.at(k)
}

// QRFirst reports whether the SVD of an m×n matrix, m ≥ n, is quicker by way of R in A = Q·R.
func QRFirst(m, n int, vectors bool) bool {
	if vectors && bandWidth(n, vectors) > 1 {
		return 5*m >= 9*n // the reduction to a band is nearly as quick as QR
	}
	return 3*m >= 4*n
}
