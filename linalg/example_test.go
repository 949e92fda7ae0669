package linalg_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/ridgeless/ridgeless/backend"
	"github.com/ridgeless/ridgeless/linalg"
)

func open() *backend.Backend {
	device, err := backend.Open("cpu", backend.Options{}) // or "cuda", or "auto"
	if err != nil {
		log.Fatal(err)
	}
	return device
}

// With λ = 0, a singular system gets its solution of minimum norm.
func ExampleSolver_Ridge() {
	device := open()
	defer device.Close()
	a := mat.NewDense(2, 3, []float64{1, 2, 3, 2, 4, 6})
	b := mat.NewVecDense(2, []float64{14, 28})

	fit, err := linalg.Solver{Backend: device}.Ridge(context.Background(), linalg.FromMatrix(a), linalg.FromMatrix(b), 0)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("%.3f by %v, rank %d\n", fit.X.Float64s(), fit.Reports[0].Route, fit.Reports[0].Rank)
	// Output: [1.000 2.000 3.000] by qr, rank 1
}

func ExampleSolver_RidgePath() {
	device := open()
	defer device.Close()
	a := linalg.FromSlice([]float64{1, 1, 1, 1}, 1, 4, 1)
	b := linalg.FromSlice([]float64{0, 2, 0, 2}, 1, 4, 1)
	lambdas := []float64{0, 3, 100}

	path, err := linalg.Solver{Backend: device}.RidgePath(context.Background(), a, b, lambdas, linalg.KeepBest)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("errors %.3f\n", path.LeaveOneOut.Float64s())
	fmt.Printf("λ = %g gives %.3f\n", lambdas[path.Best[0][0]], path.X[0].Float64s())
	// Output:
	// errors [1.778 1.611 1.962]
	// λ = 3 gives [0.571]
}

// A 3-D tensor is a batch, and float32 stays float32.
func ExampleSolver_SVD() {
	device := open()
	defer device.Close()
	a := tensor.New(tensor.WithShape(2, 2, 2), tensor.WithBacking([]float32{3, 0, 0, 4, 1, 1, -1, 1}))

	factors, err := linalg.Solver{Backend: device}.SVD(context.Background(), linalg.FromTensor(a))
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("%v %v %.3f\n", factors.U.Tensor().Shape(), factors.S.Precision(), factors.S.Float32s())
	// Output: (2, 2, 2) float32 [4.000 3.000 1.414 1.414]
}

func ExampleSolver_TruncatedSVD() {
	device := open()
	defer device.Close()
	a := mat.NewDiagDense(4, []float64{1, -7, 2, 5})

	factors, err := linalg.Solver{Backend: device}.TruncatedSVD(context.Background(), linalg.FromMatrix(a), 2)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("%.1f\n", factors.S.Float64s())
	// Output: [7.0 5.0]
}

// One bad member does not lose the others.
func ExampleSolver_Pinv() {
	device := open()
	defer device.Close()
	a := linalg.FromSlice([]float64{3, 4, 1, math.NaN(), 1, 2}, 3, 1, 2)

	inverses, err := linalg.Solver{Backend: device}.Pinv(context.Background(), a)
	var some *linalg.BatchError
	if err != nil && !errors.As(err, &some) {
		fmt.Println(err)
		return
	}
	fmt.Printf("%.2f\n%v\n", inverses.X.Float64s(), err)
	// Output:
	// [0.12 0.16 NaN NaN 0.20 0.40]
	// 1 of 3 members failed; member 1: A is not finite: it holds NaN at row 0, column 1 (counting from 0); remove or replace that entry
}
