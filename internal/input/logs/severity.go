package logs

import "github.com/otelsink/otelsink/internal/jsontext"

// The first of OTLP's four severity numbers for each level, and the last of all.
const (
	severityTrace   = 1
	severityDebug   = 5
	severityInfo    = 9
	severityWarn    = 13
	severityError   = 17
	severityFatal   = 21
	highestSeverity = 24
)

// severities has the names of the usual loggers and of syslog, in lower case.
var severities = map[string]int{
	"trace": severityTrace, "finest": severityTrace,
	"debug": severityDebug, "finer": severityDebug, "fine": severityDebug + 1,
	"info": severityInfo, "information": severityInfo, "informational": severityInfo, "notice": severityInfo + 1,
	"warn": severityWarn, "warning": severityWarn,
	"error": severityError, "err": severityError, "severe": severityError,
	"crit": severityError + 1, "critical": severityError + 1, "dpanic": severityError + 1,
	"alert": severityError + 2, "panic": severityError + 2,
	"fatal": severityFatal, "emerg": severityFatal, "emergency": severityFatal,
}

// pinoLevels names the numbers that pino and Bunyan write.
var pinoLevels = map[string][]byte{
	"10": []byte("trace"), "20": []byte("debug"), "30": []byte("info"),
	"40": []byte("warn"), "50": []byte("error"), "60": []byte("fatal"),
}

// pinoLevel returns the name of a numeric level, or nil.
func pinoLevel(number []byte) []byte { return pinoLevels[string(number)] }

// severityOf returns the number for a name in any case, or 0. The name may end in
// steps up or down, as slog's "INFO+2" does, or be one such as OTLP's "INFO2".
func severityOf(name []byte) int {
	var word [len("informational")]byte
	n := 0
	for ; n < min(len(name), len(word)) && isLetter(name[n]); n++ {
		word[n] = name[n] | lowerCase
	}
	base := severities[string(word[:n])]
	steps, ok := parseSteps(name[n:])
	if base == 0 || !ok {
		return 0
	}
	return min(max(base+steps, severityTrace), highestSeverity)
}

// lowerCase is the bit that makes an ASCII letter a small one.
const lowerCase = 0x20

func isLetter(c byte) bool { return c|lowerCase >= 'a' && c|lowerCase <= 'z' }

// parseSteps reads what follows a level's name.
func parseSteps(suffix []byte) (steps int, ok bool) {
	switch {
	case len(suffix) == 0:
		return 0, true
	case len(suffix) == 1:
		return int(suffix[0] - '1'), suffix[0] >= '2' && suffix[0] <= '4'
	}
	for _, c := range suffix[1:] {
		if !jsontext.IsDigit(c) {
			return 0, false
		}
		steps = min(steps*10+int(c-'0'), highestSeverity)
	}
	if suffix[0] == '-' {
		return -steps, true
	}
	return steps, suffix[0] == '+'
}
