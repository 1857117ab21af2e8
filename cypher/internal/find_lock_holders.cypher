SHOW TRANSACTIONS YIELD metaData, database, status, startTime
WHERE metaData.trustgraph_job IS NOT NULL AND NOT status STARTS WITH 'Blocked' AND NOT status STARTS WITH 'Terminated'
RETURN metaData.trustgraph_job AS job, database ORDER BY startTime
