package denoise

import (
	"math"
	"slices"

	"github.com/ridgeless/ridgeless/linalg/resident"
)

// Times are counted in float64 GEMM operations: true counts for the large products,
// and weighted ones for slower routines. They drive estimates and progress only.

func gramFlops(size, length int) float64 {
	n := float64(size)
	return n*n*float64(length) + n*n*n/2
}

// widenFlops is the cost of adding so many columns to a Cholesky factor.
func widenFlops(size, length int) float64 {
	n := float64(size)
	return n * n * (2*float64(length) + 200)
}

// panelFlops is the cost of one sample's noise for N ≥ d, with AV for so many N.
func (s *sweep) panelFlops(rank, pending int) float64 {
	return float64(s.dim) * float64(s.dim+2*rank*pending+100)
}

func noiseSolveFlops(size, rank int) float64 {
	n := float64(size)
	return n*n*n/2.5 + 5*n*n*float64(rank)
}

func (s *sweep) belowFlops(n, rank int) float64 {
	return float64(n) * float64(rank) * float64(6*s.dim+5*n)
}

// routeWeights are the costs of a plain solve, in units of min(d,N)²·max(d,N).
var routeWeights = map[resident.Route]float64{resident.Auto: 3, resident.Cholesky: 1.3, resident.QR: 4, resident.SVD: 8}

// fitFlops is the cost of one denoiser and its risks, beyond what it shares.
func (s *sweep) fitFlops(way way, n, rank int) float64 {
	r, d, small, large := float64(rank), float64(s.dim), float64(min(n, s.dim)), float64(max(n, s.dim))
	flops := 1e6 + 2*r*r*r
	if s.unprojected() && rank < s.dim {
		flops += 100 * r * r * r
		for _, name := range s.values["test"] {
			if !s.reduced {
				flops += 2 * r * d * float64(s.testCount(name, n))
			}
		}
	}
	switch way {
	case byUpdate:
		return flops + 8*r*r*d + 25*r*r*r
	case byAccumulation:
		return flops + 2*r*r*r
	case byBartlett:
		return flops + 45*r*r*r + 2000*r*r
	case byBand:
		return flops + 12*small*math.Pow(min(float64(bandBlockRows(rank)), small/2), 2) + 2e4*small
	}
	solve := routeWeights[s.route] * small * small * large
	if s.route == resident.SVD {
		solve += 30 * small * small * small
	}
	return flops + solve + 6*r*small*large + 5*r*r*d
}

// fittings lists the denoisers of a trial at one N, as far as they are known before the PCA.
func (s *sweep) fittings(n int) (all []fitting) {
	for _, ridge := range s.ridges {
		for _, noise := range s.etas {
			copies := 1
			if noise.optimal {
				copies = len(s.values["test"]) * len(s.etaTests)
			}
			for _, setting := range slices.Repeat(s.ranks, copies) {
				f := fitting{n: n, rank: s.rankAt(setting, n), shift: noise.shift(ridge)}
				f.inPixels = setting == fullRank && s.usesPixels(n)
				all = append(all, f)
			}
		}
	}
	return all
}

// A workload is what the wanted positions on the n axis need in one trial.
type workload struct {
	flops, largestFit     float64 // the second in bytes
	denoisers, updateRank int
	accumulated           int                      // the largest N of that way
	updates               map[float64]map[int]bool // the N at each shift
}

func (s *sweep) workload(wanted func(position int) bool) workload {
	load := workload{updates: map[float64]map[int]bool{}}
	for position, n := range s.ns {
		if !wanted(position) {
			continue
		}
		for _, f := range s.fittings(n) {
			way := s.wayFor(f)
			load.denoisers++
			load.flops += s.fitFlops(way, n, f.rank)
			load.largestFit = max(load.largestFit, s.fitBytes(way, n, f.rank))
			switch way {
			case byUpdate:
				if load.updates[f.shift] == nil {
					load.updates[f.shift] = map[int]bool{}
				}
				load.updates[f.shift][n] = true
				load.updateRank = max(load.updateRank, f.rank)
			case byAccumulation:
				load.accumulated = max(load.accumulated, n)
			}
		}
	}
	return load
}

// fitBytes is the memory of one denoiser, or of its span if the way takes batches.
func (s *sweep) fitBytes(way way, n, rank int) float64 {
	size, d, members := float64(s.precision.Size()), float64(s.dim), float64(len(s.ns))
	r, small := float64(rank), float64(min(n, s.dim))
	squares := 8 * 16 * r * r
	switch way {
	case byUpdate:
		return members * (squares + size*r*d)
	case byAccumulation:
		return 8 * d * (5*d + 2*min(panelRows, float64(n)))
	case byBartlett:
		return 2 * members * squares
	case byBand:
		return squares + 8*small*5*min(float64(bandBlockRows(rank)), small)
	}
	return squares/2 + size*(float64(n)*(3*d+2*r)+6*small*small)
}

func (s *sweep) trialFlops(wanted func(position int) bool) float64 {
	load := s.workload(wanted)
	flops := load.flops + 3*float64(load.accumulated*len(s.etas))*s.panelFlops(0, 0)
	for _, ns := range load.updates {
		share, below, above := 1/float64(min(len(load.updates), shiftsAtOnce)), 0, 0
		for n := range ns {
			if n < s.dim {
				flops, below = flops+s.belowFlops(n, load.updateRank), max(below, n)
			} else {
				flops += noiseSolveFlops(s.dim, load.updateRank)
				flops += share * 2 * float64(n) * float64(s.dim) * float64(load.updateRank)
				above = max(above, n)
			}
		}
		flops += share * (gramFlops(below, s.dim) + float64(above)*s.panelFlops(0, 0))
	}
	return flops
}

func everyN(int) bool { return true }

// trialMemory is the bytes that one trial needs beside the subspaces.
func (s *sweep) trialMemory() float64 {
	load := s.workload(everyN)
	ledger := 8 * float64(load.denoisers) * float64(ledgerWidth(len(s.values["test"])))
	if len(load.updates) == 0 {
		return ledger + load.largestFit
	}
	size, d, r := float64(s.precision.Size()), float64(s.dim), float64(load.updateRank)
	small := min(d, float64(slices.Max(s.ns)))
	solves := float64(min(len(load.updates), shiftsAtOnce)*len(s.ns)) * (32*r*r + 2*size*r*d)
	stacked := size * r * float64(s.membersStacked(load.updateRank)*min(panelRows, slices.Max(s.ns)))
	return ledger + solves + max(load.largestFit, size*(2*small*small+small*d)+stacked+48*r*d)
}
