package clocktest

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestSkippingShortensAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c Clock
		began := time.Now()
		hour, day := c.After(time.Hour), c.After(24*time.Hour)

		c.Skip(10 * time.Hour)
		<-hour
		if waited := time.Since(began); waited != 0 {
			t.Errorf("the skipped hour took %v", waited)
		}
		at := <-day
		if waited := time.Since(began); waited != 14*time.Hour || at.Sub(began) != 24*time.Hour {
			t.Errorf("the day took %v, and the clock shows %v", waited, at.Sub(began))
		}
	})
}
