package agent

import (
	"bytes"
	"math"
	"os"
	"strconv"
)

// processes lists the ids of the machine's processes.
func processes() ([]int, error) {
	entries, err := os.ReadDir("/proc")
	pids := make([]int, 0, len(entries))
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// environ returns the NUL-separated environment that pid started with, or
// nothing if it has ended or is not ours to read.
func environ(pid int) []byte { return procFile(pid, "environ") }

// startTime orders processes by age. One that has ended comes last.
func startTime(pid int) int64 {
	// It is field 22 of stat. Field 2, the name in brackets, can hold anything.
	stat := procFile(pid, "stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 20 {
		return math.MaxInt64
	}
	ticks, _ := strconv.ParseInt(string(fields[19]), 10, 64)
	return ticks
}

func procFile(pid int, name string) []byte {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	return data
}
