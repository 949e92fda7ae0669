//go:build linux

package gpucheck

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func script(t *testing.T) string {
	text, err := os.ReadFile("check.sh")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var stageLimit = regexp.MustCompile(`(?m)^(?:stage|sweep) '[^']+' (\d+) `)

func TestLimitsAddToUnderEightMinutes(t *testing.T) {
	const killGrace, librarySearch = 2, 3
	total := librarySearch
	for _, match := range stageLimit.FindAllStringSubmatch(script(t), -1) {
		limit, _ := strconv.Atoi(match[1])
		total += limit + killGrace
	}
	if total == librarySearch || total >= 8*60 {
		t.Errorf("the stages may take %d s", total)
	}
}

func TestGoesOnPastFailingAndHangingStages(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("needs bash")
	}
	folder := t.TempDir()
	for name, text := range map[string]string{
		"check.sh":          strings.Replace(script(t), "'Solvers' 100", "'Solvers' 0.2", 1),
		"COMMIT":            "abc123\n",
		"ridgeless":         "#!/bin/sh\ncase $1 in devices) echo broken; exit 3;; bench) exec sleep 60;; esac\n",
		"nvidia-smi":        "#!/bin/sh\necho Some GPU, 580.1\n",
		"compute-sanitizer": "#!/bin/sh\n",
		"python3":           "#!/bin/sh\nif [ $1 = -c ]; then echo /pip/lib; else echo $LD_LIBRARY_PATH; fi\n",
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	command := exec.Command("bash", "check.sh")
	command.Dir, command.Env = folder, []string{"PATH=" + folder + ":" + os.Getenv("PATH")}
	if output, err := command.CombinedOutput(); err == nil {
		t.Errorf("a failed stage must fail the check:\n%s", output)
	}
	report, _ := os.ReadFile(filepath.Join(folder, "gpu-check-report.md"))
	for _, want := range []string{
		"Commit abc123", "Some GPU, 580.1", "broken", "/pip/lib", "| Conformance | FAILED: exit status 3 |",
		"| Solvers | FAILED: killed", "| Figure 1 | passed |", "| PyTorch on the solvers | passed |",
	} {
		if !strings.Contains(string(report), want) {
			t.Errorf("the report lacks %q:\n%s", want, report)
		}
	}
}
