// Writes Go's own profiles of itself: cpu.prof, goroutine.prof and heap.prof.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"
)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func create(name string) *os.File {
	file, err := os.Create(name + ".prof")
	must(err)
	return file
}

// Its name ends as that of a C compiler's copy of a function does.
//
//go:noinline
func clone() {
	for usage := (syscall.Rusage{}); usage.Utime.Nano()+usage.Stime.Nano() < int64(time.Second/4); {
		must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	}
}

func main() {
	runtime.MemProfileRate = 1
	must(pprof.StartCPUProfile(create("cpu")))
	clone()
	runtime.GC() // a heap profile is as of the last collection
	pprof.StopCPUProfile()
	for _, name := range []string{"goroutine", "heap"} {
		must(pprof.Lookup(name).WriteTo(create(name), 0))
	}
}
