//go:build !linux

package confine

import "syscall"

// Only Linux can end a child with its parent, or limit a tree of processes without root.

func dieWithParent(*syscall.SysProcAttr) {}

func physicalMemory() uint64 { return 0 }

func countsProcessesByNamespace() bool { return false }
