package linalg

import (
	"math"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/ridgeless/ridgeless/backend"
)

// A crowd is the chunks that are on one backend. It lets a member that did not fit
// beside other calls' chunks try again without them.
type crowd struct {
	places *semaphore.Weighted
	calls  int
}

// allPlaces is what a chunk takes to be alone.
const allPlaces = math.MaxInt32

// crowds holds the crowd of each backend that has a call in progress, and one that is spare.
var crowds = struct {
	sync.Mutex
	of    map[*backend.Backend]*crowd
	spare *crowd
}{of: map[*backend.Backend]*crowd{}}

// joinCrowd counts a call on the backend, until leaveCrowd.
func joinCrowd(device *backend.Backend) *crowd {
	crowds.Lock()
	defer crowds.Unlock()
	c := crowds.of[device]
	if c == nil {
		c, crowds.spare = crowds.spare, nil
		if c == nil {
			c = &crowd{places: semaphore.NewWeighted(allPlaces)}
		}
		crowds.of[device] = c
	}
	c.calls++
	return c
}

func leaveCrowd(device *backend.Backend) {
	crowds.Lock()
	defer crowds.Unlock()
	c := crowds.of[device]
	c.calls--
	if c.calls == 0 {
		delete(crowds.of, device)
		crowds.spare = c
	}
}

// placesFor returns what a chunk takes of the crowd's places.
func placesFor(alone bool) int64 {
	if alone {
		return allPlaces
	}
	return 1
}
