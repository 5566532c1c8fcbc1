-- Loads files of JSON rows, one to a line, from the current folder.
COPY spans FROM 'spans.jsonl' (FORMAT json);
COPY logs FROM 'logs.jsonl' (FORMAT json);
COPY metrics FROM 'metrics.jsonl' (FORMAT json);
