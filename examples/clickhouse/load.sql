-- Loads files of JSON rows, one to a line, from the client's current folder.
SET date_time_input_format = 'best_effort', input_format_skip_unknown_fields = 1;
INSERT INTO spans FROM INFILE 'spans.jsonl' FORMAT JSONEachRow;
INSERT INTO logs FROM INFILE 'logs.jsonl' FORMAT JSONEachRow;
INSERT INTO metrics FROM INFILE 'metrics.jsonl' FORMAT JSONEachRow;
