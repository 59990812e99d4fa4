package objects

import (
	"bytes"
	"crypto/sha1"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/interlock/interlock/adapters/git/internal/gittest"
)

func TestViewFindsObjectsThatGitRepacksUnderIt(t *testing.T) {
	repo := gittest.Init(t, "--bare")
	tip, _ := ParseID(repo.Commit("main", "First", gittest.Files{"a": "a"}))
	store, err := NewDirectory(repo.Path+"/objects", NewCache(0)).Store()
	if err != nil {
		t.Fatal(err)
	}
	repo.Git("gc")
	if _, err := store.Commit(tip); err != nil {
		t.Error(err)
	}
}

// A damaged pack with a right checksum gets past the first check.
func TestDamagedPackNeverPanics(t *testing.T) {
	repo := gittest.Init(t, "--bare")
	for i := range 4 {
		repo.Commit("main", "Change", gittest.Files{"a": strings.Repeat("some text\n", 100) + fmt.Sprint(i)})
	}
	random := rand.New(rand.NewPCG(1, 1))
	for _, form := range []string{"--delta-base-offset", "--no-delta-base-offset"} {
		sound := []byte(repo.Feed("main\n", "pack-objects", "--revs", "--stdout", form))
		if _, err := NewStore(NewCache(0)).WithPack(t.Context(), bytes.NewReader(sound)); err != nil {
			t.Fatal(err)
		}
		for at := range len(sound) - idBytes {
			damaged := slices.Clone(sound[:len(sound)-idBytes])
			damaged[at] ^= byte(1 + random.IntN(255))
			sum := sha1.Sum(damaged)
			_, _ = NewStore(NewCache(0)).WithPack(t.Context(), bytes.NewReader(append(damaged, sum[:]...)))
		}
	}
	for range 50000 {
		delta := []byte{4, byte(random.IntN(8))}
		for range random.IntN(6) {
			delta = append(delta, []byte{0, 1, 2, 0x80, 0x90, 0x91, 0xff}[random.IntN(7)])
		}
		_, _ = applyDelta("base", string(delta))
	}
}

func TestHugeBlobTakesNoMemory(t *testing.T) {
	repo := gittest.Init(t, "--bare")
	name := repo.Feed(strings.Repeat("x", 100<<20), "-c", "core.compression=1", "hash-object", "-w", "--stdin")
	id, _ := ParseID(strings.TrimSpace(name))
	pack := repo.Feed(name, "-c", "core.compression=1", "pack-objects", "--stdout")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	loose, looseErr := NewDirectory(repo.Path+"/objects", NewCache(0)).Store()
	fetched, fetchErr := NewStore(NewCache(0)).WithPack(t.Context(), strings.NewReader(pack))
	if err := errors.Join(looseErr, fetchErr); err != nil {
		t.Fatal(err)
	}
	for _, store := range []Store{loose, fetched} {
		if _, err := store.Blob(id); !errors.Is(err, ErrTooLarge) {
			t.Errorf("got %v", err)
		}
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 2<<20 {
		t.Errorf("allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
}

func TestCacheStaysWithinItsBound(t *testing.T) {
	const bound = 1 << 20
	cache, held := NewCache(bound), 0
	for i := range 1000 {
		cache.put(cacheKey{offset: i}, Object{plumbing.BlobObject, strings.Repeat("x", i*i)})
	}
	for _, generation := range []map[cacheKey]Object{cache.young, cache.old} {
		for _, object := range generation {
			held += len(object.Data)
		}
	}
	if held == 0 || held > bound {
		t.Errorf("holds %d bytes", held)
	}
}
