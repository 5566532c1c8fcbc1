package jsontext

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestNumbersAreWrittenAsTheStandardLibraryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	check := func(v uint64) {
		if got, want := string(AppendUint([]byte("x"), v)), "x"+strconv.FormatUint(v, 10); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		if got, want := string(AppendInt(nil, int64(v))), strconv.FormatInt(int64(v), 10); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		short := float64(v) / 1000
		for _, d := range []float64{float64(v), short, -short, short / 10, math.Nextafter(short, 0), math.Float64frombits(v)} {
			want, err := json.Marshal(d)
			if got := AppendDouble(nil, d); err == nil && string(got) != string(want) {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
	for v := range uint64(10_000) {
		check(v)
		check(v * 10_001) // every value of both halves
		check(random.Uint64() >> random.UintN(64))
	}
	for power := uint64(1); power <= 1e18; power *= 10 {
		check(power*10 - 1)
		check(power * 10)
	}
	check(math.MaxUint64)
	check(1 << 63)
}
