-- The p99 of span duration, by service and route. Spans with no route are one group.
-- This is the nearest rank, as in DuckDB. On a large table,
-- quantile(0.99)(duration_ns) is a close answer in far less memory.
SELECT service_name, attributes['http.route'] AS route,
       arraySort(groupArray(duration_ns))[intDiv(count() * 99 + 99, 100)] AS p99_ns
FROM spans
WHERE duration_ns IS NOT NULL
GROUP BY service_name, route
ORDER BY p99_ns DESC;
