package figure

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// palette is Okabe and Ito's, which colour-blind readers can tell apart.
var palette = [...]color.RGBA{
	{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255},
	{230, 159, 0, 255}, {86, 180, 233, 255}, {90, 90, 90, 255},
}

var shapes = []draw.GlyphStyle{
	{Shape: draw.CircleGlyph{}, Radius: 2}, {Shape: draw.SquareGlyph{}, Radius: 4},
	{Shape: draw.TriangleGlyph{}, Radius: 5}, {Shape: draw.CrossGlyph{}, Radius: 4},
}

// A plotter draws a series on axes, or its sample in a legend.
type plotter struct {
	Series
	logX, logY bool
}

func (s plotter) styles() (line draw.LineStyle, glyph draw.GlyphStyle) {
	line, glyph = draw.LineStyle{Color: color.Black, Width: 1}, shapes[s.Shape%len(shapes)]
	if s.Colour != Neutral {
		line.Color = palette[s.Colour%len(palette)]
	}
	glyph.Color = line.Color
	switch s.Style {
	case Dashed:
		line.Dashes, line.Width = []vg.Length{3, 2}, 0.8
	case Markers:
		line.Width = 0.6
	case Dots:
		glyph.Radius /= 2
	}
	return line, glyph
}

func (s plotter) Plot(canvas draw.Canvas, axes *plot.Plot) {
	if s.Style == Unseen {
		return
	}
	toX, toY := axes.Transforms(&canvas)
	line, glyph := s.styles()
	pieces := [][]vg.Point{nil}
	for _, point := range s.Points {
		if !shown(point.X, s.logX) || !shown(point.Y, s.logY) {
			pieces = append(pieces, nil)
			continue
		}
		at := vg.Point{X: toX(point.X), Y: toY(point.Y)}
		if s.Style == Solid || s.Style == Dashed {
			pieces[len(pieces)-1] = append(pieces[len(pieces)-1], at)
			continue
		}
		if point.Low < point.High {
			const whisker = 2.5
			low, high := toY(max(point.Low, axes.Y.Min)), toY(min(point.High, axes.Y.Max))
			canvas.StrokeLine2(line, at.X, low, at.X, high)
			canvas.StrokeLine2(line, at.X-whisker, low, at.X+whisker, low)
			canvas.StrokeLine2(line, at.X-whisker, high, at.X+whisker, high)
		}
		canvas.DrawGlyph(glyph, at)
	}
	for _, piece := range pieces {
		if len(piece) > 1 {
			canvas.StrokeLines(line, canvas.ClipLinesXY(piece)...)
		}
	}
}

func (s plotter) Thumbnail(canvas *draw.Canvas) {
	line, glyph := s.styles()
	if centre := canvas.Center(); s.Style == Solid || s.Style == Dashed {
		canvas.StrokeLine2(line, canvas.Min.X, centre.Y, canvas.Max.X, centre.Y)
	} else {
		canvas.DrawGlyph(glyph, centre)
	}
}
