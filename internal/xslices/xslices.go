// Package xslices has the functions on slices that the standard library lacks. Each keeps the order, and leaves its
// argument as it is.
package xslices

import "slices"

// Map gives the value of each item.
func Map[T, V any](items []T, value func(T) V) (values []V) {
	for _, item := range items {
		values = append(values, value(item))
	}
	return values
}

// Filter gives the items that are to be kept.
func Filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// Unique drops repeats and the zero value.
func Unique[T comparable](items []T) []T {
	return Distinct(items, func(item T) T { return item })
}

// Distinct gives the different values of the items, but for the zero value.
func Distinct[T any, V comparable](items []T, value func(T) V) (values []V) {
	var zero V
	seen := map[V]bool{zero: true}
	for _, item := range items {
		if v := value(item); !seen[v] {
			seen[v] = true
			values = append(values, v)
		}
	}
	return values
}

// GroupBy sorts items into groups of equal key.
func GroupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := index[k]; !seen {
			index[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}
