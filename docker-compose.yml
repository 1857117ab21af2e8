# Neo4j in Docker, in place of the local server. See docs/server.md.
services:
  neo4j:
    image: neo4j:5.26-community
    restart: unless-stopped
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    # NEO4J_AUTH cannot carry a password with a slash, so this sets it before the image's own entry point runs.
    entrypoint:
      - tini
      - -g
      - --
      - bash
      - -c
      - |
        [ -e /data/dbms/auth.ini ] || { neo4j-admin dbms set-initial-password -- "$$INITIAL_PASSWORD" && chown -R neo4j:neo4j /data; } || exit
        exec /startup/docker-entrypoint.sh neo4j
    environment:
      INITIAL_PASSWORD: ${NEO4J_PASSWORD:?set NEO4J_PASSWORD to a password of at least 8 characters}
      NEO4J_server_memory_heap_max__size: ${NEO4J_HEAP:-2g}
      NEO4J_server_memory_pagecache_size: ${NEO4J_PAGE_CACHE:-1g}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
    volumes:
      - graph:/data
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://localhost:7474"]
      interval: 5s
      retries: 24

volumes:
  graph:
