package backend_test

import (
	"strings"
	"testing"

	"github.com/ridgeless/ridgeless/backend"
)

func TestOpenRefusesUnknownNames(t *testing.T) {
	for _, name := range []string{"", "gpu", "0", "cuda:", "cuda:-1", "cuda:+1", "cuda:x", "cuda:99999999999"} {
		if _, err := backend.Open(name, backend.Options{}); err == nil || !strings.Contains(err.Error(), "use auto, cpu, cuda or cuda:I") {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestAutoTakesTheFirstGPUThatWorksOrTheCPU(t *testing.T) {
	devices := backend.Devices()
	if len(devices) < 2 || devices[0].Name != "cpu" || devices[0].Err != nil || devices[0].Memory <= 0 {
		t.Fatalf("devices: %v", devices)
	}
	want := "cpu"
	for _, device := range devices[1:] {
		if device.Err == nil && want == "cpu" {
			want = device.Name
		}
	}
	b, err := backend.Open("auto", backend.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	if b.Info().Name != want {
		t.Errorf("auto chose %s, not %s", b.Info().Name, want)
	}
	if want == "cpu" {
		if _, err := backend.Open("cuda", backend.Options{}); err == nil {
			t.Error("cuda fell back")
		}
	}
}
