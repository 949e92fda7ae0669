package resident

import (
	"iter"
	"slices"
)

// Members that take one route may still differ in a shape, such as their rank. Those that agree form a batch of their own.

// A group is some members of a batch, and the items that a list holds for them.
type group[T any] struct {
	selection
	items []T
}

func (g *group[T]) add(i int, item T) {
	g.runs, g.items = extend(g.runs, i), append(g.items, item)
}

// groupWhere returns the items that keep accepts.
func groupWhere[T any](list []T, keep func(T) bool) (g group[T]) {
	for i, item := range list {
		if keep(item) {
			g.add(i, item)
		}
	}
	return g
}

// groupsOf yields the items that share each key. It takes all keys before it yields any.
func groupsOf[T any, K comparable](list []T, keyOf func(T) K) iter.Seq2[K, group[T]] {
	var keys []K
	var groups []group[T]
	for i, item := range list {
		key := keyOf(item)
		at := slices.Index(keys, key)
		if at < 0 {
			at, keys, groups = len(keys), append(keys, key), append(groups, group[T]{})
		}
		groups[at].add(i, item)
	}
	return func(yield func(K, group[T]) bool) {
		for at, key := range keys {
			if !yield(key, groups[at]) {
				return
			}
		}
	}
}
