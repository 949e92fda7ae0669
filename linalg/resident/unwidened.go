package resident

import "github.com/ridgeless/ridgeless/backend"

// Copying thin float32 data to float64 takes as long as their normal equations, which can be formed
// without it and are usually all that is needed. So the copy waits until something reads T or B.
type unwidenedData struct {
	scope              *backend.Scope
	a, b               backend.Matrix
	roomForA, roomForB backend.Matrix
	copied             bool
}

func newUnwidenedData(s *backend.Scope, a, b backend.Matrix) *unwidenedData {
	room := func(m backend.Matrix) backend.Matrix { return s.New(backend.Float64, m.Batch(), m.Rows(), m.Cols()) }
	return &unwidenedData{scope: s, a: a, b: b, roomForA: room(a), roomForB: room(b)}
}

// widenData makes that copy, if it is still to be made.
func (p problem) widenData() {
	if data := p.unwidened; data != nil && !data.copied {
		data.scope.Copy(data.roomForA, data.a)
		data.scope.Copy(data.roomForB, data.b)
		data.copied = true
	}
}
