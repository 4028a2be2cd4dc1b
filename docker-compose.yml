# A source, a target and pgtrail between them, to play with:
#   docker compose up --detach
#   docker compose exec source psql -U postgres -c "INSERT INTO notes (body) VALUES ('hello')"
#   docker compose exec target psql -U postgres -c "TABLE notes"
#   docker compose exec pgtrail pgtrail info all
# With "docker compose --profile kafka up --detach" the same changes also go to a broker:
#   docker compose exec kafka /opt/kafka/bin/kafka-console-consumer.sh --bootstrap-server kafka:9092 \
#     --topic postgres.public.notes --from-beginning --isolation-level read_committed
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
  source:
    <<: *server
    volumes:
      - source:/var/lib/postgresql
  target:
    <<: *server
    volumes:
      - target:/var/lib/postgresql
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
  kafka:
    profiles: [kafka]
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - kafka:/var/lib/kafka/data
  to-kafka:
    profiles: [kafka]
    build: .
    init: true
    restart: on-failure
    depends_on: [pgtrail, kafka]
    configs:
      - source: start-kafka
        target: /start.sh
    entrypoint: [sh, /start.sh]
    volumes:
      - home:/var/lib/pgtrail

# The home holds positions in the servers, so all of these outlast "down", and "down --volumes" removes them together.
volumes:
  home:
  source:
  target:
  kafka:

configs:
  start-kafka:
    content: |
      set -e
      export PGTRAIL_HOME=/var/lib/pgtrail/to-kafka
      if [ ! -e to-kafka/dirchk/K1.grp ]; then
        mkdir -p to-kafka/conf
        echo bootstrap.servers=kafka:9092 >to-kafka/conf/kafka.properties
        printf 'TARGETKAFKA conf/kafka.properties\nMAP public.*, TARGET public.*;\n' >to-kafka/conf/k1.prm
        pgtrail add replicat k1, exttrail ../dirdat/aa
      fi
      exec pgtrail replicat k1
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
