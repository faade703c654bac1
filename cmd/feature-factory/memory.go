package main

import (
	"os"
	"runtime/debug"
)

// serviceGCPercent is how far the service's heap may grow between two collections. Go keeps that room even while a
// process is idle, as the service mostly is. Its default of 100 takes a megabyte more, and saves a seventh of a flood's CPU.
const serviceGCPercent = 50

// keepHeapSmall sets the collector's pace for a service, unless the operator has chosen one.
func keepHeapSmall() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(serviceGCPercent)
	}
}
