// A Go program that leaves its goroutine's stack in the way that its argument names.
package main

/*
#include <unistd.h>

extern void calledBack(void);

static __attribute__((noinline)) void compute_in_c(void)
{
    for (int i = 0; i < 200000; i++)
        __asm__ volatile("");
}

static void sleep_in_c(void) { usleep(20000); }

static void call_back(void) { calledBack(); }
*/
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"time"
)

var (
	callers [32]uintptr
	now     time.Time
	kept    []byte
)

//go:noinline
func descend(depth int) byte {
	var frame [200]byte
	frame[depth%len(frame)] = 1
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + frame[depth/2%len(frame)]
}

// Each new goroutine grows its stack several times.
func grow() {
	done := make(chan byte)
	go func() { done <- descend(400) }()
	<-done
}

var modes = map[string]func(){
	"compute":     func() { C.compute_in_c() },
	"sleep":       func() { C.sleep_in_c() },
	"callback":    func() { C.call_back() },
	"systemstack": func() { runtime.Callers(0, callers[:]) },
	"clock":       func() { now = time.Now() },
	"allocate":    func() { kept = make([]byte, 64<<10) },
	"grow":        grow,
}

//go:noinline
func repeat(work func()) {
	for {
		work()
	}
}

func main() {
	fmt.Println("ready")
	if work, ok := modes[os.Args[1]]; ok {
		repeat(work)
	}
	for _, work := range modes {
		go repeat(work)
	}
	select {}
}
