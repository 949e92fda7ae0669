package kernels

import (
	"cmp"
	"math"
	"testing"
)

func TestColumnReductions(t *testing.T) {
	withEachSet(t, testColumnReductions[float64], testColumnReductions[float32])
}

func testColumnReductions[T Float](t *testing.T) {
	random := seeded()
	for trial := range 80 {
		rows, cols := 1+random.IntN(400), 1+random.IntN(1+trial)
		if trial%20 == 0 {
			rows = 140000 / cols
		}
		// Small integers tie often, with either sign.
		a := contiguous(guarded[T](rows, cols, false, func(_, _ int) float64 { return float64(random.IntN(15) - 7) }))
		if trial%3 == 0 {
			*a.At(random.IntN(rows), cols-1) = T(math.NaN())
		}
		largest, squares := make([]float64, cols), make([]float64, cols)
		LargestInColumns(NewTeam(2), largest, a)
		SquaresInColumns(NewTeam(2), squares, a)
		alongRows := make([]float64, rows)
		SquaresInRows(alongRows, a)
		for i, got := range alongRows {
			if want := SumOfSquares(a.Row(i)); cmp.Compare(got, want) != 0 {
				t.Fatalf("row %d of %d×%d gives %v, not %v", i, rows, cols, got, want)
			}
		}
		for j := range cols {
			var first, sum float64
			for i := range rows {
				if entry := a.get(i, j); math.Abs(entry) > math.Abs(first) || math.IsNaN(entry) {
					first = entry
				}
				sum += a.get(i, j) * a.get(i, j)
			}
			if math.IsNaN(sum) != math.IsNaN(largest[j]) || math.IsNaN(sum) != math.IsNaN(squares[j]) ||
				!math.IsNaN(sum) && (largest[j] != first || squares[j] != sum) {
				t.Fatalf("column %d of %d×%d gives %v and %v, not %v and %v", j, rows, cols, largest[j], squares[j], first, sum)
			}
		}
	}
}

func TestEntriesByARow(t *testing.T) {
	withEachSet(t, testEntriesByARow[float64], testEntriesByARow[float32])
}

func testEntriesByARow[T Float](t *testing.T) {
	random := seeded()
	for range 40 {
		rows, cols := 1+random.IntN(200), 1+random.IntN(40)
		a, row := contiguous(gaussian[T](random, rows, cols)), contiguous(gaussian[T](random, 1, cols))
		row.Rows, row.RowStride = rows, 0
		product, quotient := a.clone(), a.clone()
		MultiplyEntries(product, product, row)
		DivideEntries(quotient, a, row)
		expectEntries(t, "products", product, func(i, j int) float64 { return float64(*a.At(i, j) * *row.At(i, j)) }, 0)
		expectEntries(t, "quotients", quotient, func(i, j int) float64 { return float64(*a.At(i, j) / *row.At(i, j)) }, 0)
	}
}

func TestEntriesByAColumn(t *testing.T) {
	withEachSet(t, testEntriesByAColumn[float64], testEntriesByAColumn[float32])
}

func testEntriesByAColumn[T Float](t *testing.T) {
	random := seeded()
	for range 40 {
		rows, cols := 1+random.IntN(9), 1+random.IntN(100)
		a, column := gaussian[T](random, rows, cols).oriented(false), gaussian[T](random, rows, 1).oriented(false)
		column.Cols, column.ColStride = cols, 0
		product, quotient := a.clone(), a.clone()
		MultiplyEntries(product, product, column)
		DivideEntries(quotient, a, column)
		expectNear(t, "products", product, func(i, j int) float64 { return float64(*a.At(i, j) * *column.At(i, j)) }, 0)
		expectNear(t, "quotients", quotient, func(i, j int) float64 { return float64(*a.At(i, j) / *column.At(i, j)) }, 0)
		difference := a.clone()
		AddEntries(difference, -1, 1, product)
		expectNear(t, "differences", difference, func(i, j int) float64 { return float64(*product.At(i, j) - *a.At(i, j)) }, 0)
	}
}
