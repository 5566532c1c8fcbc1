package output

import "github.com/otelsink/otelsink/internal/otlp"

// A bounded encoder builds its records in memory, and so gives up on huge ones.
type bounded interface {
	SurelyFits(sourceBytes int) bool
	Overflowed() bool
}

// Measure counts a payload's items and enforces the limits on them. Once it has
// succeeded, writing their records cannot fail. A generous bound settles nearly
// every payload; only those over it are measured by a dry run.
func (w *Writer) Measure(p *otlp.Payload) (items int, e *otlp.Error) {
	limit := w.cfg.MaxBytes
	rows, isBounded := w.encoder.(bounded)
	sum := func(size func(*otlp.Item) int64) {
		var total int64
		items, e = 0, nil
		w.EachItem(p, func(it *otlp.Item) bool {
			items++
			total += size(it)
			switch {
			case isBounded && rows.Overflowed():
				e = otlp.Outgrown("the row of one item", p.MaxScratchBytes)
			case items > p.MaxItems:
				e = otlp.Errorf(otlp.ReasonTooManyItems, "the payload has more than %d items, the limit (MAX_ITEMS)", p.MaxItems)
			case total > limit:
				e = otlp.Errorf(otlp.ReasonOutputTooLarge,
					"the payload's first %d records, each with its resource and scope, come to over %d bytes, the limit (MAX_OUTPUT_BYTES)", items, limit)
			default:
				return true
			}
			e.Signal = it.Signal
			return false
		})
	}
	sum(func(it *otlp.Item) int64 {
		// No byte of protobuf becomes more than this many bytes of a record.
		const maxGrowth, maxFixed = 32, 64
		if isBounded && !rows.SurelyFits(it.SourceSize()) {
			return limit + 1
		}
		return maxGrowth * int64(maxFixed+it.SourceSize())
	})
	if e == nil || e.Reason != otlp.ReasonOutputTooLarge {
		return items, e
	}
	sum(func(it *otlp.Item) int64 {
		if it.Signal == otlp.Metrics && w.cfg.Layout.ByPoint {
			// Each point reads the metric's fields again. Repeated keys can make
			// those far larger than the row, and the limit must bound that work too.
			const maxShrinkage = 4
			return int64(max(w.size(it), len(it.Body)/maxShrinkage))
		}
		return int64(w.size(it))
	})
	return items, e
}
