//go:build realprime

package realprime

import (
	"testing"

	"feature-factory/cmd/feature-factory/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
