package golden

// rowsDir holds the rows and schemas that the table layout writes today.
const rowsDir = "testdata/v2/table"

// Rows have the same names whichever spelling is chosen.
var rowFormats = []format{
	{"json", "camel", "json"},
	{"json", "snake", "json"},
	{"protobuf", "camel", "protobuf"},
	{"schema-registry-json", "camel", "json"},
	{"schema-registry-protobuf", "camel", "protobuf"},
}
