package otlp

import (
	"math"
	"math/bits"
	"slices"
	"strings"
)

// A signalSet has bit 1<<s for each signal s in it.
type signalSet uint8

const allSignals signalSet = 1<<Traces | 1<<Metrics | 1<<Logs

func (set signalSet) has(s Signal) bool { return set&(1<<s) != 0 }

// only returns the set's one signal, or Auto if it has none or several.
func (set signalSet) only() Signal {
	if bits.OnesCount8(uint8(set)) != 1 {
		return Auto
	}
	return Signal(bits.TrailingZeros8(uint8(set)))
}

func (set signalSet) String() string {
	var names []string
	for _, s := range Signals {
		if set.has(s) {
			names = append(names, s.String())
		}
	}
	return strings.Join(names, " or ")
}

// A verdict is what the structure of one protobuf request says of its signal.
type verdict struct {
	readings [SignalSlots]reading
	readable signalSet
	best     signalSet // the readable ones with the fewest blemishes
	fewest   int
	tooDeep  bool
}

// judge reads the request's items as each signal, since protobuf does not name
// it. A wrong reading nearly always ends within the first item, and resources
// and scopes are left for one later pass, so this costs about one scan.
func (p *Payload) judge(request []byte, declared Signal) (v verdict) {
	for _, s := range Signals {
		v.readings[s] = p.scanner.scan(Shapes[s].Request, request, RoleShared)
	}
	v.weigh(declared)
	return v
}

// weigh compares the readings.
func (v *verdict) weigh(declared Signal) {
	v.fewest = math.MaxInt
	for _, s := range Signals {
		r := &v.readings[s]
		if r.fault != faultNone || s == Traces && declared != Traces && v.doubtsSpans() {
			continue
		}
		v.readable |= 1 << s
		if n := r.blemishes(); n < v.fewest {
			v.best, v.fewest = 1<<s, n
		} else if n == v.fewest {
			v.best |= 1 << s
		}
	}
	for _, s := range Signals {
		// Nothing nests past the limit by chance.
		if v.readings[s].fault == faultDepth && v.fewest > v.readings[s].blemishes() {
			v.readable, v.best, v.tooDeep = 0, 0, true
		}
	}
}

// doubtsSpans reports whether the spans may be something else. A span's name
// has the number of a gauge and of a log's body, and its IDs those of a metric's
// name and description, so a damaged one of those passes for a span.
func (v *verdict) doubtsSpans() bool {
	r := &v.readings[Traces]
	return !r.hasNonText && (r.badText > 0 || r.nameIsMessage && (r.oddIDs > 0 || v.readings[Metrics].fault != faultNone))
}

// likeliest returns the signal whose failed reading best explains a request
// that cannot be read, and whether that tells the signal apart from the others.
func (v *verdict) likeliest(declared Signal) (best Signal, distinct bool) {
	furthest := -1
	for _, s := range Signals {
		r := &v.readings[s]
		switch {
		case r.fault == faultNone:
		case r.fault == faultDepth, s == declared:
			return s, true
		case r.at > furthest:
			best, furthest, distinct = s, r.at, true
		case r.at == furthest:
			distinct = false
		}
	}
	return best, distinct
}

// AddProtobuf validates one request of any signal, and adds its items. If it is the
// whole payload it is borrowed, and the caller must leave it alone until Reset.
func (p *Payload) AddProtobuf(request []byte, whole bool) *Error {
	set := p.Signal
	declared := set
	if declared == Auto {
		declared = p.Hint
	}
	v := p.judge(request, declared)
	if v.fewest > 0 {
		if e := nameForeignProtobuf(&p.scanner, request); e != nil {
			return e
		}
		if s := p.signalDespiteFaults(&v, request, declared, whole); s != Auto {
			return p.addDamaged(s, request, whole)
		}
	}
	if v.best == 0 {
		s, distinct := v.likeliest(declared)
		p.scanner.scan(Shapes[s].Request, request, RoleShared)
		return p.scanError(s, distinct)
	}

	s := v.best.only()
	if s == Auto && v.readable.has(declared) {
		s = declared
	}
	known := s != Auto
	if !known {
		s = Signal(bits.TrailingZeros8(uint8(v.best))) // any serves for the envelope
	}
	envelope := p.scanEnvelope(s, request)
	switch {
	case envelope.fault != faultNone:
		return p.scanError(s, known)
	case envelope.items == 0 && envelope.unknown > 0:
		return Errorf(ReasonNotOTLP, "the protobuf holds no span, metric or log, and has fields that OTLP does not")
	case envelope.items == 0:
		return nil
	case set != Auto && !known:
		return Errorf(ReasonWrongSignal, "the payload seems to hold %s, but SIGNAL is set to %s", v.best, set)
	case set != Auto && s != set:
		return WrongSignal(s, set)
	case !known:
		for _, s := range Signals {
			if v.readings[s].hollow {
				v.best &^= 1 << s
			}
		}
		p.postpone(request, v.best)
	case v.readings[s].hollow:
		return p.sift(s, request, whole)
	case envelope.irregular || v.readings[s].irregular:
		var e *Error
		p.owned[s], e = p.normalizer.appendRegular(p.owned[s], Shapes[s].Request, request)
		return e
	case whole:
		p.requests[s] = request
	default:
		p.owned[s] = append(p.owned[s], request...) // requests join by concatenation
	}
	return nil
}

// scanEnvelope checks all but the items. No item can be set aside for a fault there.
func (p *Payload) scanEnvelope(s Signal, request []byte) reading {
	p.scanner.strict = true
	envelope := p.scanner.scan(Shapes[s].Request, request, RoleItem)
	p.scanner.strict = false
	return envelope
}

// signalDespiteFaults returns the signal of a request that a bad item keeps from
// being read as that signal. It returns Auto if the verdict on the whole stands.
func (p *Payload) signalDespiteFaults(v *verdict, request []byte, declared Signal, whole bool) Signal {
	if v.tooDeep {
		return Auto
	}
	envelope := p.scanEnvelope(Traces, request)
	if envelope.fault != faultNone || envelope.items > p.MaxItems {
		return Auto
	}
	s, flawless := p.poll(request, declared)
	if s == Auto && v.best == 0 && !whole && envelope.items == 1 {
		// The siblings of this item are in the payload's other requests.
		if likeliest, distinct := v.likeliest(declared); distinct {
			s = likeliest
		}
	}
	if v.readings[s].fault == faultNone || v.best != 0 && !flawless {
		return Auto
	}
	return s
}

// addDamaged adds a request that has a bad item.
func (p *Payload) addDamaged(s Signal, request []byte, whole bool) *Error {
	if p.Signal != Auto && s != p.Signal {
		return WrongSignal(s, p.Signal)
	}
	return p.sift(s, request, whole)
}

func (p *Payload) scanError(s Signal, known bool) *Error {
	e := p.scanner.err()
	if known {
		e.Signal = s
	} else {
		e.Path = "" // its names would be a guess
		e.Cause = "the payload is neither OTLP/JSON in UTF-8 nor OTLP protobuf: " + e.Cause
	}
	return e
}

// A place is where a run of undecided requests stood among the payload's others.
type place struct {
	start uint32 // in Payload.undecided
	after uint32 // bytes in Payload.owned at that time, all of one signal if the run can be settled
}

func (p *Payload) postpone(request []byte, fits signalSet) {
	at := place{start: uint32(len(p.undecided))}
	for s := range p.owned {
		at.after += uint32(len(p.owned[s]))
	}
	if n := len(p.places); n == 0 || p.places[n-1].after != at.after {
		p.places = append(p.places, at)
	}
	p.undecided, p.undecidedAs = append(p.undecided, request...), p.undecidedAs&fits
}

// settleUndecided gives requests whose structure fits several signals the
// signal of the payload's other requests.
func (p *Payload) settleUndecided() *Error {
	if len(p.undecided) == 0 {
		return nil
	}
	var others signalSet
	for _, s := range Signals {
		if len(p.owned[s]) > 0 {
			others |= 1 << s
		}
	}
	s := others.only()
	if !p.undecidedAs.has(s) {
		fits := p.undecidedAs
		if fits.only() != Auto || fits == 0 {
			fits = allSignals
		}
		return Errorf(ReasonUnknownSignal,
			"the protobuf could hold %s: send an %s header or set SIGNAL", fits, SignalHeader)
	}
	merged, from := slices.Grow(p.spare[:0], len(p.owned[s])+len(p.undecided)), uint32(0)
	places := p.places
	for i, at := range places {
		run := p.undecided[at.start:]
		if i+1 < len(places) {
			run = p.undecided[at.start:places[i+1].start]
		}
		merged, from = append(merged, p.owned[s][from:at.after]...), at.after
		var e *Error
		merged, e = p.normalizer.appendRegular(merged, Shapes[s].Request, run)
		if e != nil {
			return e
		}
	}
	p.owned[s], p.spare = append(merged, p.owned[s][from:]...), p.owned[s]
	return nil
}
