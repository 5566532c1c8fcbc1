-- The p99 of span duration, by service and route. Spans with no route are one group.
SELECT service_name, attributes['http.route'] AS route,
       quantile_disc(duration_ns, 0.99) AS p99_ns
FROM spans
WHERE duration_ns IS NOT NULL
GROUP BY service_name, route
ORDER BY p99_ns DESC;
