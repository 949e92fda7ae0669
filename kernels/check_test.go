package kernels

import "testing"

func TestMicroKernelsAgreeWithPortable(t *testing.T) {
	withEachSet(t, func(t *testing.T) {
		if err := active.check(); err != nil {
			t.Error(err)
		}
	})
}

func TestAWrongSetIsNotChosen(t *testing.T) {
	sound, wrong := portable, portable
	sound.name, wrong.name = "sound", "wrong"
	wrong.f32.lanes.multiply = func(int, int, *float32, int, *float32, int) {}
	for wanted, want := range map[string]string{"": "sound", "wrong": "sound", "Portable": "portable"} {
		if got := choose([]instructionSet{wrong, sound}, wanted).name; got != want {
			t.Errorf("asking for %q gave %s, not %s", wanted, got, want)
		}
	}
}
