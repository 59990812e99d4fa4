package objects

import "sync"

// Cache keeps recently read objects within a bound on memory. It has two
// generations: when the young one is full, the old one is dropped.
type Cache struct {
	mu              sync.Mutex
	young, old      map[cacheKey]Object
	youngBytes      int
	generationBytes int
}

// cacheKey is a pack's checksum with an offset, or a loose object's id.
type cacheKey struct {
	id     ID
	offset int
}

const cacheEntryOverhead = 128

// NewCache returns a cache that holds at most maxBytes.
func NewCache(maxBytes int) *Cache {
	return &Cache{young: map[cacheKey]Object{}, generationBytes: maxBytes / 2}
}

func (c *Cache) get(key cacheKey) (Object, bool) {
	c.mu.Lock()
	object, young := c.young[key]
	old := false
	if !young {
		object, old = c.old[key]
	}
	c.mu.Unlock()
	if old {
		c.put(key, object)
	}
	return object, young || old
}

func (c *Cache) put(key cacheKey, object Object) {
	size := len(object.Data) + cacheEntryOverhead
	if size > c.generationBytes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.youngBytes += size; c.youngBytes > c.generationBytes {
		c.old, c.young, c.youngBytes = c.young, map[cacheKey]Object{}, size
	}
	c.young[key] = object
}
