// A Go program that computes, allocates and sleeps.
package main

import (
	"fmt"
	"time"
)

var kept []byte

//go:noinline
func fibonacci(n int) int {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2)
}

//go:noinline
func serve() {
	for {
		kept = make([]byte, fibonacci(22))
	}
}

func main() {
	go serve()
	fmt.Println("ready")
	for {
		time.Sleep(time.Millisecond)
	}
}
