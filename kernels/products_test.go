package kernels

import (
	"fmt"
	"math"
	"sync/atomic"
	"testing"
)

func TestGemm(t *testing.T) { withEachSet(t, testGemm[float64], testGemm[float32]) }

func testGemm[T Float](t *testing.T) {
	random := seeded()
	// Rows, columns and depth that cross each block size and each way of sharing the work.
	shapes := [][3]int{{3100, 131, 3}, {3100, 20, 19}, {7, 1300, 120}, {601, 590, 5}, {131, 129, 530}, {200, 200, 30}, {5, 5, 0}}
	// Thin products, and long sums.
	shapes = append(shapes, [][3]int{{20, 21, 9000}, {300, 7, 4200}, {1, 30, 9000}, {700, 1, 600}, {9, 5, 1100}, {4000, 13, 70}, {70, 90, 1700}}...)
	// Sums of a few terms.
	shapes = append(shapes, [][3]int{{2, 300, 2}, {9000, 3, 3}, {5, 128, 5}, {700, 2, 12}, {12, 513, 1}}...)
	// A few long rows or columns.
	shapes = append(shapes, [][3]int{{3, 1403, 201}, {4, 135, 9}, {141, 2, 99}, {11, 2801, 197}, {2801, 5, 197}}...)
	// Short rows, down a long C and in a few ragged tiles.
	shapes = append(shapes, [][3]int{{8200, 12, 8}, {1001, 5, 32}, {7, 5, 500}, {3, 12, 369}}...)
	for range 30 {
		shapes = append(shapes, [3]int{1 + random.IntN(150), 1 + random.IntN(20), 1 + random.IntN(300)})
	}
	for range 200 {
		shapes = append(shapes, [3]int{1 + random.IntN(40), 1 + random.IntN(40), 1 + random.IntN(12)})
	}
	for _, shape := range shapes {
		m, n, k := shape[0], shape[1], shape[2]
		a, b := gaussian[T](random, m, k), gaussian[T](random, k, n)
		product := naiveProduct(a, b)
		for _, part := range []Triangle{Whole, Lower, Upper} {
			a, b, old := a.oriented(random.IntN(2) == 0), b.oriented(random.IntN(2) == 0), gaussian[T](random, m, n)
			beta := []float64{0, 1, -2}[random.IntN(3)]
			got := withEachTeam(t, func(team *Team) Matrix[T] {
				c := old.clone()
				if beta == 0 {
					Fill(team, c, part, T(math.NaN()))
				}
				GemmTriangle(team, part, 0.5, a, b, T(beta), c)
				return c
			})
			expectNear(t, fmt.Sprint("depth ", k, ", part ", part, ", beta ", beta), got, func(i, j int) float64 {
				if (i-j)*int(part) < 0 {
					return old.get(i, j)
				}
				return 0.5*product.get(i, j) + beta*old.get(i, j)
			}, 4*eps[T]()*float64(k+4))
		}
	}
}

func TestNarrowProductsStayInsideC(t *testing.T) {
	withEachSet(t, func(t *testing.T) {
		random := seeded()
		for range 100 {
			m, n, k := 1+random.IntN(60), 1+random.IntN(20), 1+random.IntN(5)
			a, b, room := gaussian[float32](random, m, k), gaussian[float32](random, k, n), contiguous(gaussian[float32](random, m+16, n))
			old, product := room.clone(), naiveProduct(a, b)
			Gemm(nil, 1, a, b, 0, room.Block(0, 0, m, n))
			expectEntries(t, "C", room.Block(0, 0, m, n), product.get, 1e-5)
			expectEntries(t, "the rows after C", room.from(m, 0), old.from(m, 0).get, 0)
		}
	})
}

func TestStackedTiles(t *testing.T) {
	withEachSet(t, testStackedTiles[float64], testStackedTiles[float32])
}

func testStackedTiles[T Float](t *testing.T) {
	random := seeded()
	for trial := range 80 {
		m, n, k := 48+random.IntN(60), 2+random.IntN(microFor[T]().panelCols()-1), 1+random.IntN(64)
		if trial%20 == 0 {
			m *= 60
		}
		a, b := gaussian[T](random, m, k).oriented(true), gaussian[T](random, k, n)
		old, beta := contiguous(gaussian[T](random, m+16, n)), float64(trial%3)
		room := withEachTeam(t, func(team *Team) Matrix[T] {
			room := old.clone()
			Gemm(team, -2, a, b, T(beta), room.Block(0, 0, m, n))
			return room.oriented(false)
		})
		product := naiveProduct(a, b)
		want := func(i, j int) float64 { return beta*old.get(i, j) - 2*product.get(i, j) }
		expectEntries(t, "C", room.Block(0, 0, m, n), want, 16*eps[T]()*float64(k+4))
		expectEntries(t, "the rows after C", room.from(m, 0), old.from(m, 0).get, 0)
	}
}

func TestRunsOfTiles(t *testing.T) {
	withEachSet(t, testRunsOfTiles[float64], testRunsOfTiles[float32], testRoundingRuns)
}

// runShapes returns rows, columns and depths, of which the first are shared by rows, shared by columns, and cut into blocks.
func runShapes() [][3]int {
	random := seeded()
	shapes := [][3]int{{700, 131, 3}, {7, 9001, 9}, {25, 2203, 64}}
	for range 40 {
		shapes = append(shapes, [3]int{2 + random.IntN(30), 9 + random.IntN(200), 1 + random.IntN(longestRunSum)})
	}
	return shapes
}

func testRunsOfTiles[T Float](t *testing.T) {
	random := seeded()
	for _, shape := range runShapes() {
		m, n, k := shape[0], shape[1], shape[2]
		a, b := gaussian[T](random, m, k), gaussian[T](random, k, n)
		expectNear(t, "A·B", withEachTeam(t, func(team *Team) Matrix[T] {
			c := guarded[T](m, n, false, func(_, _ int) float64 { return math.NaN() })
			Gemm(team, 1, a, b, 0, c)
			return c
		}), naiveProduct(a, b).get, 4*eps[T]()*float64(k+4))
	}
}

func testRoundingRuns(t *testing.T) {
	random := seeded()
	for _, shape := range runShapes() {
		m, n, k := shape[0], shape[1], shape[2]
		a, b, c := gaussian[float32](random, m, k), gaussian[float64](random, k, n), gaussian[float32](random, m, n)
		exact := naiveProduct(guarded[float64](m, k, false, a.get), b)
		GemmRounded(NewTeam(2), a, b, c)
		expectNear(t, "A·B, rounded once", c, func(i, j int) float64 { return float64(float32(exact.get(i, j))) }, 1e-12)
	}
}

func TestRoundTrip(t *testing.T) {
	withEachSet(t, testRoundTrip[float64, float64], testRoundTrip[float32, float32], testRoundTrip[float64, float32])
}

func testRoundTrip[T, S Float](t *testing.T) {
	random := seeded()
	// Every second A lies by columns.
	shapes := [][3]int{{1, 1, 1}, {50, 9, 6}, {5000, 20, 1}, {3000, 20, 3}, {400, 300, 12}, {700, 205, 7}}
	shapes = append(shapes, [][3]int{{90, 133, 3}, {150, 1030, 2}, {1100, 515, 2}, {7, 600, 1}}...)
	shapes = append(shapes, [][3]int{{301, 77, 17}, {4101, 99, 16}, {99, 37, 5}, {60, 45, 20}}...)
	for i, shape := range shapes {
		m, n, k := shape[0], shape[1], shape[2]
		a, x, b := gaussian[S](random, m, n).oriented(i%2 == 1), gaussian[T](random, n, k), gaussian[T](random, m, k)
		exact := guarded[float64](m, n, false, a.get)
		image := naiveProduct(exact, guarded[float64](n, k, false, x.get))
		tolerance := 64 * eps[T]() * float64(m+n)
		for _, c := range []struct {
			name         string
			trip         RoundTrip[T]
			ofImage, ofB float64
		}{
			{"2·A·X", RoundTrip[T]{Alpha: 2, X: x}, 2, 0},
			{"B", RoundTrip[T]{B: b}, 0, 1},
			{"B − A·X", RoundTrip[T]{Alpha: -1, X: x, B: b}, -1, 1},
		} {
			z := guarded[float64](m, k, false, func(i, j int) float64 { return c.ofImage*image.get(i, j) + c.ofB*b.get(i, j) })
			expectNear(t, c.name, withEachTeam(t, func(team *Team) Matrix[T] {
				trip := c.trip
				trip.Z = b.clone()
				TakeRoundTrip(team, a, trip)
				return trip.Z
			}), z.get, tolerance)
			expectNear(t, "Aᵀ times "+c.name, withEachTeam(t, func(team *Team) Matrix[T] {
				trip := c.trip
				trip.Y = x.clone()
				TakeRoundTrip(team, a, trip)
				return trip.Y
			}), naiveProduct(exact.T(), z).get, tolerance)
		}
	}
}

func TestSymmetricProduct(t *testing.T) {
	withEachSet(t, testSymmetricProduct[float64], testSymmetricProduct[float32])
}

func testSymmetricProduct[T Float](t *testing.T) {
	random := seeded()
	for i, shape := range [][2]int{{1, 1}, {5, 2}, {33, 3}, {97, 7}, {421, 2}} {
		n, k := shape[0], shape[1]
		half, x := gaussian[T](random, n, n), gaussian[T](random, n, k).oriented(i%2 == 0)
		a := guarded[T](n, n, false, func(i, j int) float64 { return half.get(max(i, j), min(i, j)) })
		image := naiveProduct(a, x)
		expectNear(t, "2·A·X", withEachTeam(t, func(team *Team) Matrix[T] {
			y := x.clone()
			SymmetricProduct(team, 2, a, x, y)
			return y
		}), func(i, j int) float64 { return 2 * image.get(i, j) }, 8*eps[T]()*float64(n))
	}
}

func TestTriangular(t *testing.T) { withEachSet(t, testTriangular[float64], testTriangular[float32]) }

func testTriangular[T Float](t *testing.T) {
	random := seeded()
	shapes := [][2]int{{205, 70}, {80, 400}, {2, 3001}, {7, 1029}, {13, 1021}, {64, 333}}
	for range 60 {
		shapes = append(shapes, [2]int{1 + random.IntN(30), 1 + random.IntN(150)})
	}
	for _, shape := range shapes {
		for _, part := range []Triangle{Lower, Upper} {
			n, unit := shape[0], random.IntN(2) == 0
			a := guarded[T](n, n, random.IntN(2) == 0, func(i, j int) float64 { return 2*identity(i, j) + (random.Float64()-0.5)/float64(n) })
			x, meant := gaussian[T](random, n, shape[1]), a.masked(part, 0)
			for i := 0; i < n && unit; i++ {
				*a.At(i, i), *meant.At(i, i) = T(math.NaN()), 1
			}
			a = a.masked(part, math.NaN())
			b := withEachTeam(t, func(team *Team) Matrix[T] {
				b := x.clone()
				MultiplyTriangular(team, part, unit, 1, a, b)
				return b
			})
			expectNear(t, "A·X", b, naiveProduct(meant, x).get, 100*eps[T]())
			expectNear(t, "A⁻¹·A·X", withEachTeam(t, func(team *Team) Matrix[T] {
				solved := b.clone()
				solveTriangular(team, part, unit, a, solved)
				return solved
			}), x.get, 100*eps[T]())
		}
	}
}

func TestCopy(t *testing.T) {
	withEachSet(t, testCopy[float64, float64], testCopy[float32, float32], testCopy[float64, float32], testCopy[float32, float64])
}

func testCopy[D, S Float](t *testing.T) {
	random := seeded()
	for trial := range 60 {
		rows, cols := 1+random.IntN(70), 1+random.IntN(70)
		if trial < 4 {
			rows, cols = 333, 301
		}
		dst, src := gaussian[D](random, rows, cols), gaussian[S](random, rows, cols)
		Copy(NewTeam(2), dst, src)
		expectNear(t, "Copy", dst, func(i, j int) float64 { return float64(D(*src.At(i, j))) }, 0)
	}
}

func TestVectorProducts(t *testing.T) {
	withEachSet(t, testDotAndAxpy[float64], testDotAndAxpy[float32], testMatrixVector)
}

func testDotAndAxpy[T Float](t *testing.T) {
	random := seeded()
	for n := 1; n < 80; n++ {
		rows := gaussian[T](random, 2, n).oriented(false)
		old := rows.clone()
		got, want := Dot(rows.Row(0), rows.Row(1)), naiveProduct(rows, rows.T()).get(0, 1)
		if !(math.Abs(float64(got)-want) <= 4*eps[T]()*float64(n)) {
			t.Fatalf("Dot of %d entries is %v, not %v", n, got, want)
		}
		Axpy(0.5, rows.Row(1), rows.Row(0))
		expectNear(t, "Axpy", rows, func(i, j int) float64 { return old.get(i, j) + 0.5*float64(1-i)*old.get(1, j) }, 4*eps[T]())
	}
}

func testMatrixVector(t *testing.T) {
	random := seeded()
	for _, n := range []int{1, 2, 3, 4, 5, 8, 11, 14, 33, 1031} {
		a, x, y := gaussian[float64](random, n, n), gaussian[float64](random, n, 1).oriented(true), gaussian[float64](random, n, 1).oriented(true)
		check := func(what string, meant Matrix[float64], add func(team *Team, y []float64)) {
			product := naiveProduct(meant, x)
			expectNear(t, what, withEachTeam(t, func(team *Team) Matrix[float64] {
				sum := y.clone()
				add(team, sum.column(0))
				return sum
			}), func(i, _ int) float64 { return y.get(i, 0) - 2*product.get(i, 0) }, 16*epsilon*float64(n))
		}
		for _, a := range []Matrix[float64]{a, a.T()} {
			check("Gemv", a, func(team *Team, y []float64) { Gemv(team, -2, a, x.column(0), y) })
		}
		MirrorLower(NewTeam(2), a)
		for _, part := range []Triangle{Lower, Upper} {
			stored := a.oriented(false).masked(part, math.NaN())
			check("Symv", a, func(team *Team, y []float64) { Symv(team, part, -2, stored, x.column(0), y) })
		}
	}
}

func TestTeamBoundsNestedLoops(t *testing.T) {
	team := NewTeam(3)
	var running, done atomic.Int32
	team.For(20, func(int) {
		team.For(20, func(int) {
			team.Lend(func(threads int) {
				if now := running.Add(int32(threads)); now > 3 {
					t.Errorf("%d threads at once", now)
				}
				done.Add(1)
				running.Add(int32(-threads))
			})
		})
	})
	team.Lend(func(threads int) {
		if done.Load() != 400 || threads != 3 {
			t.Errorf("%d tasks ran, and %d threads are idle", done.Load(), threads)
		}
	})
}
