package adapter

import lru "github.com/hashicorp/golang-lru/v2"

const cacheSize = 1 << 14

// NewCache makes a cache of the size that all adapters use.
func NewCache[V any]() *lru.Cache[string, V] {
	cache, _ := lru.New[string, V](cacheSize) // Only a size below one is an error.
	return cache
}

// GetOrAdd returns the value under key, which becomes fresh if there is none.
func GetOrAdd[V any](cache *lru.Cache[string, V], key string, fresh V) V {
	if value, known := cache.Get(key); known {
		return value
	}
	if value, known, _ := cache.PeekOrAdd(key, fresh); known {
		return value
	}
	return fresh
}
