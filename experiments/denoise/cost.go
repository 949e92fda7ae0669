package denoise

import (
	"math"
	"runtime"
	"slices"

	"github.com/ridgeless/ridgeless/experiments/internal/model"
	"github.com/ridgeless/ridgeless/linalg/resident"
)

// Times are counted in float64 GEMM operations: true counts for the large products,
// and weighted ones for slower routines. They drive estimates and progress only.

func gramFlops(size, length int) float64 {
	n := float64(size)
	return n*n*float64(length) + n*n*n/2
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

// fitFlops is the cost of one denoiser and its risks, beyond what it shares.
func (s *sweep) fitFlops(way way, n, rank int) float64 {
	r, d, small, large := float64(rank), float64(s.dim), float64(min(n, s.dim)), float64(max(n, s.dim))
	flops := 1e6 + 2*r*r*r
	if s.testAlpha > 0 && rank < s.dim {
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
	solve := map[resident.Route]float64{resident.Auto: 3, resident.Cholesky: 1.3, resident.QR: 4, resident.SVD: 8}[s.route] * small * small * large
	if s.route == resident.SVD {
		solve += 30 * small * small * small
	}
	return flops + solve + 6*r*small*large + 5*r*r*d
}

// eachFit visits each denoiser of a trial.
func (s *sweep) eachFit(visit func(position, rank int, shift float64, way way)) {
	for _, ridge := range s.ridges {
		for _, eta := range s.etas {
			copies := 1
			if math.IsInf(eta, 1) {
				copies = len(s.values["test"]) * len(s.etaTests)
			}
			for _, setting := range slices.Repeat(s.ranks, copies) {
				for position, n := range s.ns {
					rank, shift := s.rankAt(setting, n), ridge/(eta*eta)
					way := s.wayFor(n, rank, shift)
					if setting == fullRank && s.usesPixels(n) && s.accumulates(n, shift, 0) {
						way = byAccumulation // unless the data turns out too strong for it
					}
					visit(position, rank, shift, way)
				}
			}
		}
	}
}

// A workload is what the wanted positions on the n axis need in one trial.
type workload struct {
	flops, largestFit float64 // the second in bytes
	updateRank        int
	accumulated       int                      // the largest N of that way
	updates           map[float64]map[int]bool // the N at each shift
}

func (s *sweep) workload(wanted func(position int) bool) workload {
	load := workload{updates: map[float64]map[int]bool{}}
	size, d, members := float64(s.precision.Size()), float64(s.dim), float64(len(s.ns))
	wants := make([]bool, len(s.ns))
	for position := range wants {
		wants[position] = wanted(position)
	}
	s.eachFit(func(position, rank int, shift float64, way way) {
		if !wants[position] {
			return
		}
		n := s.ns[position]
		load.flops += s.fitFlops(way, n, rank)
		r, small := float64(rank), float64(min(n, s.dim))
		bytes := 8 * 16 * r * r
		switch way {
		case byUpdate:
			if load.updates[shift] == nil {
				load.updates[shift] = map[int]bool{}
			}
			load.updates[shift][n], load.updateRank = true, max(load.updateRank, rank)
			bytes = members * (bytes + size*r*d)
		case byAccumulation:
			bytes, load.accumulated = 8*d*(5*d+2*min(panelRows, float64(n))), max(load.accumulated, n)
		case byBartlett:
			bytes *= 2 * members
		case byBand:
			bytes += 8 * small * 5 * min(float64(bandBlockRows(rank)), small)
		default:
			bytes = bytes/2 + size*(float64(n)*(3*d+2*r)+6*small*small)
		}
		load.largestFit = max(load.largestFit, bytes)
	})
	return load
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
				flops += noiseSolveFlops(s.dim, load.updateRank) + share*2*float64(n)*float64(s.dim)*float64(load.updateRank)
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
	if len(load.updates) == 0 {
		return load.largestFit
	}
	size, d, r := float64(s.precision.Size()), float64(s.dim), float64(load.updateRank)
	small := min(d, float64(slices.Max(s.ns)))
	solves := float64(min(len(load.updates), shiftsAtOnce)*len(s.ns)) * (32*r*r + 2*size*r*d)
	return solves + max(load.largestFit, size*(2*small*small+small*d)+32*r*d)
}

// Cost implements model.Sweep.
func (s *sweep) Cost() model.Cost {
	d, largest, size := float64(s.dim), slices.Max(s.ns), float64(s.precision.Size())
	tests, testSamples := float64(len(s.values["test"])), 0.0
	for _, name := range s.values["test"] {
		testSamples += float64(s.testCount(name, largest))
	}
	// Bytes that last through the trials, and that only the PCA needs.
	lasting, passing, flops := 0.0, 8*d*(float64(largest)+testSamples), 0.0
	for _, source := range s.sources {
		lasting += float64(source.Bytes)
	}
	if s.testAlpha > 0 {
		lasting += 8 * d * testSamples
	}
	if pcaUsesGram(s.dim, largest) {
		passing, flops = passing+8*d*d, d*d*float64(largest)
	}
	if s.usesPixels(largest) {
		lasting += 8 * d * (float64(largest) + tests*d)
	}
	widest := 0.0
	for _, n := range s.ns {
		ranks := []int{slices.Max(s.ranks)}
		if slices.Contains(s.ranks, fullRank) {
			ranks = append(ranks, s.rankAt(fullRank, n))
		}
		for i, rank := range ranks {
			if i > 0 && s.usesPixels(n) {
				break
			}
			r := float64(rank)
			lasting += size*r*d + 8*tests*r*r
			if !s.reduced {
				lasting += size*r*float64(n) + 8*r*testSamples*min(math.Ceil(s.testAlpha), 1)
			}
		}
		r, small := float64(slices.Max(ranks)), float64(min(n, s.dim))
		basis := min(6*r+100, small) // of the Krylov space
		widest = max(widest, 8*(2*basis*d+4*basis*basis+r*(2*float64(n)+testSamples)))
		flops += 2*basis*d*min(d, 8*float64(n)) + 10*basis*basis*basis + 2*r*d*(float64(n)+testSamples)
	}
	cost := model.Cost{
		Memory:     int(min(1.05*(lasting+max(passing+widest, s.trialMemory())), math.MaxInt/2)),
		StartFlops: flops, TrialFlops: s.trialFlops(everyN) * size / 8, TrialsAtOnce: 1,
	}
	if s.reduced { // enough to keep every thread busy, but no more than about a minute's work
		cost.TrialsAtOnce = int(min(max(1e12/cost.TrialFlops, 1), float64(2*runtime.GOMAXPROCS(0))))
	}
	return cost
}
