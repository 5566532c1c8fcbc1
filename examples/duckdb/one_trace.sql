-- One trace's spans, in the order in which they began.
SELECT span_id, parent_span_id, service_name, name, duration_ns
FROM spans
WHERE trace_id = '5b8efff798038103d269b633813fc60c'
ORDER BY start_time, span_id;
