// Package lategc puts off a process's first garbage collection until its heap has 16 MB.
// One would otherwise come while the libraries initialise, and more every few dozen steps
// of a run. It imports none of them, and so is initialised before the costly ones.
package lategc

import (
	"runtime"
	"runtime/debug"
)

func init() {
	usual := debug.SetGCPercent(400)
	runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
