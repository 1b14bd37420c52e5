package servertest

import (
	"errors"
	"flag"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until condition returns nil, and otherwise ends the test with its last error.
func Eventually(t testing.TB, within time.Duration, condition func() error) {
	t.Helper()
	deadline := time.Now().Add(within)
	for {
		last := time.Now().After(deadline)
		err := condition()
		if err == nil {
			return
		}
		if last {
			t.Fatalf("after %v: %v", within, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// Race runs racer n times from one start, and waits for them all.
func Race(n int, racer func(i int)) {
	start := make(chan struct{})
	var racers sync.WaitGroup
	for i := range n {
		racers.Go(func() {
			<-start
			racer(i)
		})
	}
	close(start)
	racers.Wait()
}

// SeedProperties gives rapid a fixed seed and a number of runs, from TestMain.
// The flags -rapid.seed and -rapid.checks still override them.
func SeedProperties(runs int) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", strconv.Itoa(runs)),
		flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
}

// Scaled is n, or a tenth of it under go test -short.
func Scaled(n int) int {
	if testing.Short() {
		return n / 10
	}
	return n
}

// Equal fails the test unless got is deeply equal to want.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// Contains fails the test unless text has each of the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s is not in %.1000s", part, text)
		}
	}
}
