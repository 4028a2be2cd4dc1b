# A source, a target and pgtrail between them, to play with:
#   docker compose up --detach
#   docker compose exec source psql -U postgres -c "INSERT INTO notes (body) VALUES ('hello')"
#   docker compose exec target psql -U postgres -c "TABLE notes"
#   docker compose exec pgtrail pgtrail info all
x-server: &server
  image: postgres:18
  command: [postgres, -c, wal_level=logical]
  environment:
    POSTGRES_PASSWORD: playground
  configs:
    - source: schema
      target: /docker-entrypoint-initdb.d/schema.sql
  healthcheck:
    test: [CMD, pg_isready, -h, 127.0.0.1]
    interval: 2s
    retries: 30

services:
  source: *server
  target: *server
  pgtrail:
    build: .
    init: true
    depends_on:
      source: {condition: service_healthy}
      target: {condition: service_healthy}
    environment:
      PGPASSWORD: playground
    configs:
      - source: start
        target: /start.sh
    entrypoint: [sh, /start.sh]
    volumes:
      - home:/var/lib/pgtrail

volumes:
  home:

configs:
  schema:
    content: |
      CREATE TABLE notes (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, body text);
  start:
    content: |
      set -e
      if [ ! -e dirchk/R1.grp ]; then
        mkdir -p conf
        printf 'USERID postgres@source/postgres\nTABLE public.*;\n' >conf/e1.prm
        printf 'USERID postgres@target/postgres\nMAP public.*, TARGET public.*;\n' >conf/r1.prm
        printf 'AUTOSTART ER *\nAUTORESTART ER *\nPURGEOLDEXTRACTS dirdat/*\n' >conf/mgr.prm
        pgtrail <<'END'
      REGISTER EXTRACT e1
      ADD EXTRACT e1, TRANLOG, BEGIN NOW
      ADD EXTTRAIL dirdat/aa, EXTRACT e1
      DBLOGIN USERID postgres@target/postgres
      ADD CHECKPOINTTABLE
      ADD REPLICAT r1, EXTTRAIL dirdat/aa
      END
      fi
      exec pgtrail manager
