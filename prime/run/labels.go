package run

import "strings"

// LabelsOnly returns a driver's message with note in place of all its words. It keeps the
// labels of the closing lines, so that a revision still learns that its driver is done or stuck.
func LabelsOnly(message, note string) string {
	var lines []string
	for _, m := range closingLine.Compiled().FindAllStringSubmatch(message, -1) {
		if label, number := m[2], m[3]; number == "" {
			lines = append(lines, label+": "+note)
		}
	}
	if len(lines) == 0 {
		return note
	}
	return strings.Join(lines, "\n")
}
