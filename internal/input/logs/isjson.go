package logs

// IsJSON reports whether data is read as JSON, and not line by line.
func IsJSON(data []byte) bool { return new(decoder).isJSON(data) }
