package model

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

// Mean is the Statistic for the sample mean.
func Mean(values []float64) float64 { return stat.Mean(values, nil) }

// StandardError is the Statistic for the standard error of the mean; one value has none.
func StandardError(values []float64) float64 {
	if len(values) < 2 {
		return math.NaN()
	}
	return stat.StdErr(stat.StdDev(values, nil), float64(len(values)))
}
