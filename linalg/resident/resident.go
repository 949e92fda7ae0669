// Package resident holds the algorithms of package linalg for matrices that live
// on a device, so that a longer computation can stay there.
//
// Every function leaves its inputs as they were, and returns matrices that belong
// to the scope it is given. A fault of one batch member goes in that member's
// [Report], and its results are NaN. Any other fault fails the scope, and with it
// every member.
package resident

import (
	"errors"
	"fmt"
	"math"

	"github.com/ridgeless/ridgeless/backend"
)

// A Route is a way to solve a problem.
type Route int

// The routes.
const (
	// Auto takes the first of the others that a condition estimate allows.
	Auto Route = iota
	// Cholesky works on the smaller Gram matrix, AᵀA or AAᵀ.
	Cholesky
	// QR works on an orthogonal factorisation, and needs full rank or a penalty. Auto also
	// reports it for its other factorisations of A itself, such as the LU of a square A.
	QR
	// SVD works on the singular values, and solves anything.
	SVD
)

var routeNames = [...]string{"auto", "cholesky", "qr", "svd"}

// String returns "auto", "cholesky", "qr" or "svd".
func (r Route) String() string {
	if r < Auto || r > SVD {
		return fmt.Sprintf("Route(%d)", int(r))
	}
	return routeNames[r]
}

// MarshalText returns the route's name.
func (r Route) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText sets the route from its name.
func (r *Route) UnmarshalText(name []byte) error {
	for route, known := range routeNames {
		if string(name) == known {
			*r = Route(route)
			return nil
		}
	}
	return fmt.Errorf("unknown route %q: use auto, cholesky, qr or svd", name)
}

// Options choose how a problem is solved. The zero value is safe for any input.
type Options struct {
	// Route, unless Auto, is taken even if it is slow. A member that it cannot solve fails.
	Route Route
	// Cutoff makes singular values up to Cutoff·σ₁ count as zero. 0 drops only rounding
	// noise, and a negative value keeps every one that is not zero.
	Cutoff float64

	// The remaining fields are for the ridge solvers alone.

	// Intercept fits an unpenalised intercept, which becomes an extra last row of X.
	Intercept bool
	// Weights, if given, multiply the samples' squared errors. They are a row or a
	// column for each member, or one for all.
	Weights backend.Matrix
	// Kernel takes A as a symmetric kernel matrix K, and gives X = (K + λI)⁻¹B.
	Kernel bool
}

// A Report says how one member was solved.
type Report struct {
	Route Route
	// Rank is the number of singular values that were kept. Cholesky and QR keep
	// all, even those that only the penalty lifts from zero.
	Rank int
	// Condition is √((σ₁²+λ)/(σᵣ²+λ)) for the last one kept, σᵣ. Where no singular
	// values were computed it is an estimate, from below.
	Condition float64
	Err       error
	// Dropped is the number of directions that counted as zero: what Rank lacks of the
	// most that the shape, the intercept and the weights allow.
	Dropped int
}

// The faults of a member wrap these errors.
var (
	ErrNotFinite      = errors.New("not finite")
	ErrIllConditioned = errors.New("too ill-conditioned")
)

var errNoConvergence = errors.New("the factorisation did not converge; try float64 or another backend")

// Validate reports whether the options and penalties make sense.
func (o Options) Validate(lambdas ...float64) error {
	if o.Route < Auto || o.Route > SVD {
		return fmt.Errorf("unknown route %q: use auto, cholesky, qr or svd", o.Route)
	}
	if !(o.Cutoff < 1) {
		return fmt.Errorf("the cutoff is %g: it is relative to the largest singular value, so use a value below 1",
			o.Cutoff)
	}
	for _, lambda := range lambdas {
		if lambda < 0 || !finite(lambda) {
			return fmt.Errorf("the penalty is %g: use a finite λ ≥ 0", lambda)
		}
	}
	return nil
}

func finite(v float64) bool { return !math.IsNaN(v - v) }

func square(v float64) float64 { return v * v }
