package backend

import (
	"context"

	"github.com/ridgeless/ridgeless/kernels"
)

// ForEach runs task(0) … task(n−1) on the backend's host threads, which the CPU's primitives
// share, so that tasks may use scopes of their own. It returns ctx's error, or a task's panic.
func (b *Backend) ForEach(ctx context.Context, n int, task func(i int)) error {
	return kernels.Guard(func() { b.driver.Team().Until(ctx).For(n, task) })
}

// onHost runs work that no device has a primitive for.
func (s *Scope) onHost(work func(*kernels.Team)) {
	s.Fail(kernels.Guard(func() { work(s.backend.driver.Team().Until(s.state.ctx)) }))
}
