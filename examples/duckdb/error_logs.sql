-- One trace's error logs, oldest first.
SELECT coalesce(time, observed_time) AS logged_at, service_name, body
FROM logs
WHERE trace_id = '5b8efff798038103d269b633813fc60c'
  AND severity_number >= 17  -- ERROR and FATAL
ORDER BY logged_at, service_name, body;
