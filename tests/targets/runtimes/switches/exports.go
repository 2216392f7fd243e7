// A file that exports to C cannot also define C functions.
package main

import "C"

//export calledBack
func calledBack() {
	modes["compute"]()
}

// For a C program that loads this as a library.
//
//export computeInLibrary
func computeInLibrary() {
	repeat(modes["compute"])
}
