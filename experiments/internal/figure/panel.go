package figure

import (
	"fmt"
	"image/color"
	"math"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

func (p Panel) draw(canvas draw.Canvas) {
	axes := plot.New()
	axes.BackgroundColor = color.White
	axes.Title.Text, axes.X.Label.Text, axes.Y.Label.Text = p.Title, p.XLabel, p.YLabel
	axes.Title.TextStyle.Font.Size, axes.Title.Padding = 11, 4
	x, y := p.ranges()
	x.configure(&axes.X, p.LogX)
	y.configure(&axes.Y, p.LogY)
	axes.Add(backdrop{p.Rules})

	// The legend stands beside the axes, where it can hide nothing.
	legend := plot.NewLegend()
	legend.Top, legend.Left, legend.TextStyle.Font.Size, legend.ThumbnailWidth, legend.Padding = true, true, 9, 16, 2
	labelled := false
	for _, series := range p.Series {
		axes.Add(plotter{series, p.LogX, p.LogY})
		if series.Label != "" {
			legend.Add(series.Label, plotter{Series: series})
			labelled = true
		}
	}
	canvas.SetColor(color.White)
	canvas.Fill(canvas.Path())
	if labelled {
		width := min(legend.Rectangle(canvas).Size().X, canvas.Size().X/2)
		legend.Draw(draw.Crop(canvas, canvas.Size().X-width, 0, 0, -18))
		canvas = draw.Crop(canvas, 0, -width-8, 0, 0)
	}
	axes.Draw(canvas)
}

// An extent is the range of one axis.
type extent struct{ lo, hi float64 }

func shown(value float64, log bool) bool {
	return !math.IsNaN(value) && !math.IsInf(value, 0) && (value > 0 || !log)
}

func (e *extent) include(value float64, log bool) {
	if shown(value, log) {
		e.lo, e.hi = min(e.lo, value), max(e.hi, value)
	}
}

func (p Panel) ranges() (x, y extent) {
	x, y = extent{math.Inf(1), math.Inf(-1)}, extent{math.Inf(1), math.Inf(-1)}
	for _, series := range p.Series {
		for _, point := range series.Points {
			if series.Clipped || !shown(point.Y, p.LogY) {
				continue
			}
			x.include(point.X, p.LogX)
			y.include(point.Y, p.LogY)
			if point.Low < point.High {
				y.include(point.Low, p.LogY)
				y.include(point.High, p.LogY)
			}
		}
	}
	return x, y
}

// configure gives the axis the extent, with a margin.
func (e extent) configure(axis *plot.Axis, log bool) {
	axis.Padding, axis.Label.TextStyle.Font.Size, axis.Tick.Label.Font.Size, axis.Tick.Length = 0, 11, 9, 4
	if e.lo > e.hi {
		e = extent{1, 1}
	}
	const margin = 0.06
	if log {
		factor := max(math.Pow(e.hi/e.lo, margin), 1.05)
		axis.Min, axis.Max, axis.Scale, axis.Tick.Marker = e.lo/factor, e.hi*factor, plot.LogScale{}, plot.TickerFunc(logTicks)
		return
	}
	pad := margin * (e.hi - e.lo)
	if pad == 0 {
		pad = margin * max(math.Abs(e.hi), 1)
	}
	axis.Min, axis.Max = e.lo-pad, e.hi+pad
}

// labelledBelow gives the decades that an axis may span and still label each tick.
var labelledBelow = map[float64]float64{1: math.Inf(1), 2: 3, 5: 3, 3: 1.3, 1.5: 1.3, 7: 1.3}

func logTicks(lo, hi float64) []plot.Tick {
	decades := math.Log10(hi / lo)
	if decades < 0.6 {
		return plot.DefaultTicks{}.Ticks(lo, hi)
	}
	var ticks []plot.Tick
	every := int(decades/8) + 1
	for exponent := int(math.Floor(math.Log10(lo))); math.Pow10(exponent) <= hi; exponent++ {
		for _, digit := range []float64{1, 1.5, 2, 3, 4, 5, 6, 7, 8, 9} {
			tick := plot.Tick{Value: digit * math.Pow10(exponent)}
			if decades < labelledBelow[digit] && exponent%every == 0 {
				tick.Label = strconv.FormatFloat(tick.Value, 'g', 5, 64)
				if lo < 1e-4 || hi > 1e5 {
					tick.Label = fmt.Sprintf("%ge%d", digit, exponent)
				}
			}
			if tick.Value >= lo && tick.Value <= hi && (tick.Label != "" || digit == 1 || digit != 1.5 && every == 1) {
				ticks = append(ticks, tick)
			}
		}
	}
	return ticks
}

// backdrop draws the grid and the rules.
type backdrop struct{ rules []float64 }

func (b backdrop) Plot(canvas draw.Canvas, axes *plot.Plot) {
	toX, toY := axes.Transforms(&canvas)
	for _, tick := range axes.Y.Tick.Marker.Ticks(axes.Y.Min, axes.Y.Max) {
		if y := toY(tick.Value); tick.Label != "" && canvas.ContainsY(y) {
			canvas.StrokeLine2(draw.LineStyle{Color: color.Gray{Y: 232}, Width: 0.5}, canvas.Min.X, y, canvas.Max.X, y)
		}
	}
	for _, rule := range b.rules {
		if x := toX(rule); canvas.ContainsX(x) {
			canvas.StrokeLine2(draw.LineStyle{Color: color.Gray{Y: 130}, Width: 0.5, Dashes: []vg.Length{1, 2}}, x, canvas.Min.Y, x, canvas.Max.Y)
		}
	}
}
