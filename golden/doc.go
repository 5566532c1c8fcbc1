// Package golden tests that what users have stored keeps working. It runs the
// built cmd/sink against an in-memory broker and registry, and compares what it
// does with what the released version, c430c4f, did.
//
// # The data
//
// Everything in testdata/v1 but the inputs was written by c430c4f's binary.
// Never edit it to make a test pass.
//
//   - inputs has one payload for each signal, as protobuf text and as OTLP/JSON.
//     Together they set every field of the records, and hold odd values. Each
//     "~~" is sent as the bytes FF FE, which are not UTF-8.
//   - otlp and table have each layout's records, at 12 partitions, and its
//     registered schemas. A registry format must write the plain format's value
//     after a prefix, so it has no records of its own.
//   - letters has a dead-letter topic and its markers, what "dead-letters list"
//     showed before and after a replay, and the records that the replay wrote.
//
// testdata/v2/table has the rows and schemas that the table layout writes today.
//
// A .records file has one record a line: topic, partition, key, value, and each
// header's name and value, as Go strings. An absent key is nil. The partition is
// -1 where it is not promised.
//
// # How it was made
//
// The tests write their expected files when they are given a binary to record:
//
//	go test ./golden -record=/path/to/sink
//
// Cases that share a file overwrite it, so run the tests again without the flag.
// To change rows on purpose, point rowsDir at a new folder and record with
// -run TestSink/rows. The rows in v1 stay, for TestStoredValuesDecode.
//
// The stored letters and markers were captured once, by setting payloads aside
// under tight limits and templates. A letter's key says what it is. "done" was
// replayed. "logs-left" was replayed while the topic of logs was denied, and
// "points-left" while two points were too large and the dead-letter topic was
// denied, so both have markers of partial progress.
package golden
