package excerpt

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

// times repeats some lines, with a number in place of each "#N".
func times(n int, lines string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(strings.ReplaceAll(lines, "#N", strconv.Itoa(i)))
	}
	return all.String()
}

// onActions returns a step's output as the log of its job, between steps that pass.
func onActions(output string) string {
	log := "##[group]Run npm ci\n##[endgroup]\n" + times(100, "error: mirror #N failed, trying the next\n") +
		"##[group]Run ./check\n\x1b[36;1m./check\x1b[0m\n##[endgroup]\n" + output +
		"##[error]Process completed with exit code 1.\nPost job cleanup.\n" + times(100, "Removing file #N\n")
	stamped := "\ufeff"
	for line := range strings.Lines(log) {
		stamped += "2026-01-02T03:04:05.0000000Z " + strings.TrimSuffix(line, "\n") + "\r\n"
	}
	return stamped
}

// asJSON returns the output of `go test -v` as `go test -json` gives it.
func asJSON(output string) string {
	var events strings.Builder
	for line := range strings.Lines(output) {
		text, _ := json.Marshal(line) // A string always encodes.
		fmt.Fprintf(&events, `{"Time":"2026-01-02T03:04:05Z","Action":"output","Package":"shop","Output":%s}`+"\n", text)
	}
	return events.String()
}

const (
	goFailure = "=== RUN   TestCart\n    cart_test.go:5: total is 3, want 2\n--- FAIL: TestCart (0.00s)\n"
	goPass    = "=== RUN   TestOrder#N\n--- PASS: TestOrder#N (0.00s)\n"
	goNoise   = "=== RUN   TestOrder#N\n    order_test.go:#N: error: connection refused\n--- PASS: TestOrder#N (0.00s)\n"
	goEnd     = "FAIL\nFAIL\texample.com/shop\t0.011s\nFAIL\n"
)

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

// The logs have the shapes that the real tools print.
func TestTheFailureIsFoundWhereverItIs(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		log  string
		want []string
	}{
		"go, early": {goFailure + times(300, goPass) + goEnd, []string{"total is 3, want 2\n--- FAIL: TestCart",
			"example.com/shop"}},
		"go, amid errors": {times(200, goNoise) + goFailure + times(200, goNoise) + goEnd, []string{"total is 3, want 2"}},
		"go, as JSON": {asJSON(goFailure + times(300, goPass) + goEnd),
			[]string{"    cart_test.go:5: total is 3, want 2\n"}},
		"go, a subtest whose result comes late": {
			"=== RUN   TestCart\n=== RUN   TestCart/empty\n    cart_test.go:9: the total is 3\n" +
				times(300, "=== RUN   TestCart/#N\n    cart_test.go:7: input #N\n") +
				"--- FAIL: TestCart (0.00s)\n    --- FAIL: TestCart/empty (0.00s)\n" + times(300,
				"    --- PASS: TestCart/#N (0.00s)\n") + goEnd,
			[]string{"the total is 3", "--- FAIL: TestCart/empty"},
		},
		"go, in parallel": {
			"=== RUN   TestCart\n=== PAUSE TestCart\n" + times(100, goNoise) +
				"=== CONT  TestCart\n    cart_test.go:5: no basket\n" +
				times(300, goNoise) + "--- FAIL: TestCart (0.30s)\n" + goEnd,
			[]string{"no basket", "--- FAIL: TestCart"},
		},
		"go, a panic": {
			"=== RUN   TestCart\n--- FAIL: TestCart (0.00s)\npanic: assignment to entry in nil map\n\ngoroutine 7 [running]:\n" +
				"example.com/shop.TestCart(0x0?)\n\texample.com/shop/cart_test.go:5 +0x28\n" +
				times(200, "goroutine #N [sleep]:\ntime.Sleep(0x1)\n\truntime/time.go:363 +0x165\n") + times(300, goPass) +
				goEnd,
			[]string{"nil map", "cart_test.go:5"},
		},
		"go, a compile error": {
			"# example.com/shop\n./cart.go:5:31: undefined: total\n" + times(300, "ok  \texample.com/shop/p#N\t0.002s\n") +
				"FAIL\n",
			[]string{"cart.go:5:31: undefined: total"},
		},
		"go, a test that is killed": {times(300, goPass) + "=== RUN   TestHangs\n", []string{"TestHangs"}},
		"pytest, with the output of passes": {
			"test_cart.py::test_total \x1b[31mFAILED\x1b[0m [  0%]\n" + times(300,
				"test_order.py::test_#N \x1b[32mPASSED\x1b[0m [ 50%]\n") +
				"======= FAILURES =======\n______ test_total ______\n\n    def test_total():\n>       assert total == 2\n" +
				"\x1b[1m\x1b[31mE       assert 3 == 2\x1b[0m\n\ntest_cart.py:3: AssertionError\n======= PASSES =======\n" +
				times(300, "______ test_#N ______\n--- Captured log call ---\nERROR    root:order.py:#N connection refused\n") +
				"======= short test summary info =======\n" + times(300, "PASSED test_order.py::test_#N\n") +
				"======= 1 failed, 300 passed in 0.29s =======\n",
			[]string{">       assert total == 2\nE       assert 3 == 2\ntest_cart.py:3", "1 failed, 300 passed"},
		},
		"Jest": {
			"\x1b[31m FAIL \x1b[39m cart.test.js\n  ✕ adds (6 ms)\n  ● adds\n\n    expect(received).toBe(expected)\n\n" +
				"    Expected: 2\n    Received: 3\n" + times(60, "      at run (node_modules/jest-circus/build/run.js:#N:1)\n") +
				"      at Object.toBe (cart.test.js:1:38)\n" + times(300,
				" PASS  order#N.test.js\n  orders\n    ✓ handles an error\n") +
				"Tests:       1 failed, 300 passed, 301 total\n",
			[]string{"● adds", "Expected: 2\n    Received: 3", "cart.test.js:1:38", "1 failed, 300 passed"},
		},
		"cargo, with output as it comes": {
			"test tests::cart ... \nthread 'tests::cart' (7) panicked at src/lib.rs:4:21:\nthe stock is too low\nFAILED\n" +
				times(300, "test tests::order_#N ... [ERROR shop] retry failed\nok\n") +
				"test result: FAILED. 300 passed; 1 failed\n",
			[]string{"src/lib.rs:4:21:\nthe stock is too low", "300 passed; 1 failed"},
		},
		"cargo, a compile error before warnings": {
			"\x1b[1m\x1b[91merror[E0308]\x1b[0m: mismatched types\n --> src/lib.rs:4:36\n  |\n" +
				"  | expected `u32`, found `&str`\n" +
				times(200, "warning: unused variable: `y#N`\n --> src/lib.rs:#N:5\n") + "error: could not compile `shop`\n",
			[]string{"mismatched types\n --> src/lib.rs:4:36", "expected `u32`"},
		},
		"Maven": {
			times(200, "[INFO] Downloading from central: https://repo.example/#N.pom\n") +
				"[ERROR] com.example.CartTest.total -- Time elapsed: 0.070 s <<< ERROR!\n" +
				"java.lang.IllegalStateException: closed\n" +
				times(70, "\tat org.junit.platform.Engine.run(Engine.java:#N)\n") +
				"Caused by: java.io.IOException: disk quota\n" +
				times(200, "[INFO] Running com.example.Order#NTest\n12:00:01 ERROR c.e.Orders - lookup failed\n") +
				"[INFO] BUILD FAILURE\n",
			[]string{"CartTest.total", "IllegalStateException: closed", "disk quota", "BUILD FAILURE"},
		},
		"a tool that nobody knows": {times(2000, "step #N\n"), []string{"step 1900\n", "step 1999"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			has(t, Of(c.log, 2000), c.want...)
			got := Of(onActions(c.log), 2000)
			has(t, got, c.want...)
			has(t, got, "exit code 1")
			lacks(t, got, "\x1b", "\r", "2026-", "Removing", "connection refused")
		})
	}
}

func TestAStepThatPassedIsShownOnlyIfNoOtherHasAFailure(t *testing.T) {
	t.Parallel()
	lacks(t, Of(onActions(goFailure+goEnd), 2000), "mirror")
	hidden := "##[group]Run go test -v | tee out\n" + goFailure + times(300, goNoise) + goEnd
	has(t, Of(hidden+"##[group]Run ./report out\n##[error]Process completed with exit code 1.\n", 2000), "total is 3, want 2")
}

func TestEachOfSeveralFailuresIsShown(t *testing.T) {
	t.Parallel()
	var log string
	names := []string{"Cart", "Tax", "Fee", "Stock", "Refund"}
	for _, name := range names {
		log += fmt.Sprintf("--- FAIL: Test%s (0.00s)\n    shop_test.go:5: %[1]s is off\n", name) + times(200, "        row #N\n")
	}
	got := Of(log+goEnd, 2000)
	for _, name := range names {
		has(t, got, name+" is off")
	}
}

func TestGapsAreCounted(t *testing.T) {
	t.Parallel()
	got := Of(goFailure+times(300, goPass)+goEnd, 2000)
	want := "    cart_test.go:5: total is 3, want 2\n--- FAIL: TestCart (0.00s)\n[600 lines left out]\n" +
		strings.TrimSpace(goEnd)
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALogThatFitsIsGivenWhole(t *testing.T) {
	t.Parallel()
	const log = "=== RUN   TestA\n--- PASS: TestA (0.00s)\n\n10%\r50%\r100%\r\nbad \xff byte"
	if got, want := Of(log, 100), "=== RUN   TestA\n--- PASS: TestA (0.00s)\n100%\nbad  byte"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAHugeLogTakesBoundedMemory(t *testing.T) {
	t.Parallel()
	var w Writer
	filler := times(maxHeld, "request #N failed\n")
	for _, part := range []string{goFailure, filler, "src/tax.c:7:3: error: no such rate\n", filler, goEnd} {
		if _, err := w.Write([]byte(part)); err != nil {
			t.Fatal(err)
		}
		if len(w.lines) >= maxHeld {
			t.Fatalf("it holds %d lines", len(w.lines))
		}
	}
	has(t, w.Text(2000), "total is 3, want 2", "no such rate", "example.com/shop")
}

func TestSecretsStayRecognisable(t *testing.T) {
	t.Parallel()
	for _, length := range []int{100, maxLine, 2 * maxLine, 10 * maxLine} {
		line := "\x1b[31m" + "error: " + strings.Repeat("whole-secret\x1b[0m\x1b[0m\x1b[0m\x1b[0m ", length/29)
		for _, limit := range []int{200, 20_000} {
			got := Of(line+"\n"+times(100, "x\n"), limit)
			lacks(t, strings.ReplaceAll(got, "whole-secret", ""), "wh", "secre")
		}
	}
	body := strings.Repeat("Ab1/", 16)
	key := "-----BEGIN RSA " + "PRIVATE KEY-----\n" + times(25, body+"\n") + "-----END RSA " + "PRIVATE KEY-----\n"
	got := Of("error: bad key\n"+key+"checksum "+strings.Repeat("0", 64), 4000)
	has(t, got, "bad key", "checksum 000")
	lacks(t, got, body)
}

// However a log is split between writes, the excerpt is the same, and keeps its limit.
func FuzzExcerpt(f *testing.F) {
	f.Add("\ufeff2026-01-02T03:04:05.0000000Z \x1b[31mred\x1b[0m\r\n##[error]no\nafter", uint16(20), uint8(3))
	f.Add(strings.Repeat("é ", 3*maxLine), uint16(1), uint8(200))
	f.Add(goFailure+times(9, goNoise), uint16(90), uint8(0))
	f.Fuzz(func(t *testing.T, log string, limit uint16, size uint8) {
		var w Writer
		for rest := log; rest != ""; {
			n, err := w.Write([]byte(rest[:min(len(rest), int(size)+1)]))
			if err != nil {
				t.Fatal(err)
			}
			rest = rest[n:]
		}
		got := w.Text(int(limit))
		if len(got) > int(limit) || !utf8.ValidString(got) || got != Of(log, int(limit)) {
			t.Errorf("got %q within %d bytes", got, limit)
		}
	})
}
