package experiments

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ridgeless/ridgeless/experiments/internal/table"
)

func reportRequire(t *testing.T, page string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(page, phrase) {
			t.Errorf("the report lacks %q", phrase)
		}
	}
}

func TestReportIsSelfContainedAndRepeatsItsRun(t *testing.T) {
	t.Chdir(t.TempDir())
	const odd = `a&b'{{.}}.csv`
	storeWrite(t, ".", odd, storeSamples(30, 1))
	s, err := Load("denoise/quick", "train="+odd, "test=train,"+odd, "n=10,20", "n_test=20", "rank=2", "seed=5")
	storeCheck(t, err)
	s.name = "<script>alert(1)</script>"
	result, err := Run(t.Context(), storeBackend(t), s, Options{Out: "out"})
	storeCheck(t, err)
	page := storeRead(t, "out", "report.html")

	reportRequire(t, page, html.EscapeString(s.name), html.EscapeString(odd), "theory_finite_rank", "Timings",
		result.manifest.Data[odd].SHA256, "<td>"+result.gaps().Text(0, "risk")+"</td>")
	reportRequire(t, html.UnescapeString(page), Version(), result.manifest.Device)
	for _, unwanted := range []string{"<script", odd, "Incomplete", "href=", "url("} {
		if strings.Contains(page, unwanted) {
			t.Errorf("the report holds %q", unwanted)
		}
	}
	if embedded := strings.Count(page, `src="data:image/png;base64,`); embedded == 0 || embedded != strings.Count(page, "src=") {
		t.Errorf("%d of %d sources are embedded", embedded, strings.Count(page, "src="))
	}

	storeWrite(t, ".", "spec.yaml", html.UnescapeString(regexp.MustCompile(`(?s)<pre id="spec".*?>(.*)</pre>`).FindStringSubmatch(page)[1]))
	storeRequireSame(t, storeRun(t, "spec.yaml", Options{}), "out")
}

func TestReportOfAnUnfinishedShardSaysSo(t *testing.T) {
	dir := storeRun(t, storeGrid+"trials=5", Options{Shard: 1, Shards: 2})
	lines := slices.Collect(strings.Lines(storeRead(t, dir, "trials.csv")))
	for _, rows := range []int{5, 0} {
		storeWrite(t, dir, "trials.csv", strings.Join(lines[:1+rows], ""))
		_, err := Redraw(dir)
		storeCheck(t, err)
		reportRequire(t, storeRead(t, dir, "report.html"), fmt.Sprintf("Incomplete: %d of 8 trial rows", rows), "--shard 1/2")
	}
}

func TestReportOfManyCellsListsOnlySome(t *testing.T) {
	page := storeRead(t, storeRun(t, storeGrid+"eta_test=1:600 trials=1", Options{}), "report.html")
	reportRequire(t, page, "the 1000 cells with the largest gaps; summary.csv holds all 2400")
	if rows := strings.Count(page, "<tr><td>"); rows != maxReportCells {
		t.Errorf("the table has %d rows", rows)
	}
	var all table.Table
	distances := make([]float64, maxReportCells+2)
	for cell := range distances {
		all.Rows, distances[cell] = append(all.Rows, []string{fmt.Sprint(cell)}), float64(cell+1)
	}
	distances[7] = 0
	if kept := farthest(all, distances).Rows; kept[0][0] != "1" || kept[6][0] != "8" || len(kept) != maxReportCells {
		t.Errorf("kept %d rows, from %v", len(kept), kept[:8])
	}
}

func TestAgreementSumsUpTheGaps(t *testing.T) {
	summary := table.Table{Columns: []string{"n", "risk_mean", "risk_stderr", "theory"}, Rows: [][]string{
		{"1", "101", "1", "100"}, {"2", "90", "1", "100"}, {"3", "103", "", "100"}, {"4", "5", "1", ""}, {"5", "210", "5", "200"}, {"6", "", "", "1"},
	}}
	distances := make([]float64, len(summary.Rows))
	got := agreementWith("theory", summary, []string{"n"}, distances)
	if want := (agreement{Theory: "theory", Cells: 4, Median: 4, Largest: 10, Worst: "n = 2", WithError: 3, Within: 2}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if !slices.Equal(distances, []float64{1, 10, 3, 0, 5, 0}) {
		t.Errorf("distances %v", distances)
	}
}
