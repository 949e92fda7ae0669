package experiments

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/ridgeless/ridgeless/experiments/internal/table"
)

// gaps returns the table that people read: the labels that vary, the simulated risk,
// and each theory with its gap, (simulated − theory)/theory.
func (r *Result) gaps() table.Table {
	layout, summary := r.spec.model.Layout, r.summary()
	labels := summary.Varying(layout.Labels...)
	gaps := table.Table{Columns: append(labels[:len(labels):len(labels)], "trials", "risk", "stderr")}
	theories := slices.DeleteFunc(slices.Clone(layout.Theories), func(theory string) bool {
		return theory != layout.Theories[0] && summary.Empty(theory)
	})
	for _, theory := range theories {
		gaps.Columns = append(gaps.Columns, theory, "gap")
	}
	for cell := range summary.Rows {
		risk := summary.Number(cell, "risk_mean")
		row := append(labelsOf(summary, cell, labels), summary.Text(cell, "trials"),
			rounded("%#.5g", risk), rounded("%.1e", summary.Number(cell, "risk_stderr")))
		for _, theory := range theories {
			predicted := summary.Number(cell, theory)
			row = append(row, rounded("%#.5g", predicted), rounded("%+.2f%%", 100*(risk-predicted)/predicted))
		}
		gaps.Rows = append(gaps.Rows, row)
	}
	return gaps
}

func rounded(format string, value float64) string {
	if math.IsNaN(value) {
		return "-"
	}
	return fmt.Sprintf(format, value)
}

// WriteTable prints each cell's simulated risk, its theory, and the gap between them.
func (r *Result) WriteTable(w io.Writer) error {
	gaps := r.gaps()
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, row := range append([][]string{gaps.Columns}, gaps.Rows...) {
		fmt.Fprintln(aligned, strings.Join(row, "\t")+"\t")
	}
	return aligned.Flush()
}
