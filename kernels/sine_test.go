package kernels

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

// exactSine sums the Taylor series in 256-bit arithmetic.
func exactSine(x float64) *big.Float {
	number := func(v float64) *big.Float { return new(big.Float).SetPrec(256).SetFloat64(v) }
	turn, _ := number(0).SetString("6.28318530717958647692528676655900576839433879875021164194988918461563")
	r := number(x)
	r.Sub(r, turn.Mul(turn, number(math.Round(x/(2*math.Pi)))))
	sum, term := number(0), number(0).Set(r)
	for k := 2.0; k < 70; k += 2 {
		sum.Add(sum, term)
		term.Mul(term, r).Mul(term, r).Quo(term, number(-k*(k+1)))
	}
	return sum
}

func TestVectorSineIsWithinTwoUlps(t *testing.T) {
	if !hasVectorSine {
		t.Skip("this CPU uses math.Sin")
	}
	random := rand.New(rand.NewPCG(1, 2))
	var angles []float64
	for range 2000 {
		nearRoot := float64(random.IntN(1<<26)) * math.Pi / 2
		angles = append(angles, 10*random.NormFloat64(), math.Ldexp(random.Float64(), random.IntN(88)-60), nearRoot)
	}
	sines, worst := make([]float64, len(angles)), 0.0
	Sine(sines, 1, angles, sines)
	for i, angle := range angles {
		exact := exactSine(angle)
		gap, _ := exact.Sub(exact, big.NewFloat(sines[i])).Float64()
		_, exponent := math.Frexp(sines[i])
		worst = max(worst, math.Abs(math.Ldexp(gap, 53-exponent)))
	}
	if t.Logf("the worst error is %.2f ulps", worst); !(worst < 2) {
		t.Fail()
	}
}

func TestSineAtEveryPosition(t *testing.T) {
	t.Run("float64", sineAtEveryPosition[float64])
	t.Run("float32", sineAtEveryPosition[float32])
}

func sineAtEveryPosition[T Float](t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	unusual := []float64{0, sineLimit, -1e30, math.Inf(1), math.NaN()}
	same := func(x, y T) bool { return x == y || math.IsNaN(float64(x)) && math.IsNaN(float64(y)) }
	for n := range 150 {
		a, b := make([]T, n+1), make([]T, n+1)
		for i := range a {
			if a[i], b[i] = T(8*random.NormFloat64()), T(random.NormFloat64()); random.IntN(30) == 0 {
				a[i], b[i] = T(unusual[random.IntN(len(unusual))]), 0
			}
		}
		got, want, alone := slices.Clone(a), slices.Clone(a), slices.Clone(a)
		Sine(got[:n], -0.5, got, b)
		sinePortable(want[:n], -0.5, a, b)
		for i := range n {
			Sine(alone[i:i+1], -0.5, a[i:], b[i:])
		}
		near := func(x, y T) bool { return same(x, y) || math.Abs(float64(x-y)) <= math.Ldexp(1, 6-7*sizeOf[T]()) }
		if !slices.EqualFunc(got, alone, same) || !slices.EqualFunc(got, want, near) {
			t.Fatalf("the sines of %v + %v are\n%v together,\n%v alone, and\n%v by math.Sin", a, b, got, alone, want)
		}
	}
}
