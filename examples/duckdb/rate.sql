-- Each cumulative counter's growth a second, summed over its series.
-- A point follows a reset if its value fell, or if it started after the point before
-- it. Its whole value is then growth. A row that was delivered twice adds nothing.
WITH steps AS (
  SELECT service_name, name, series_id, time,
         CASE WHEN value < lag(value) OVER series OR start_time > lag(time) OVER series
              THEN value
              ELSE value - lag(value) OVER series
         END AS growth
  FROM metrics
  WHERE is_monotonic AND aggregation_temporality = 'CUMULATIVE' AND value IS NOT NULL
  WINDOW series AS (PARTITION BY series_id ORDER BY time, value)
), rates AS (
  SELECT service_name, name,
         sum(growth) / ((epoch_ns(max(time)) - epoch_ns(min(time))) / 1e9) AS series_rate
  FROM steps
  GROUP BY service_name, name, series_id
  HAVING max(time) > min(time)
)
SELECT service_name, name, sum(series_rate) AS per_second
FROM rates
GROUP BY service_name, name
ORDER BY service_name, name;
