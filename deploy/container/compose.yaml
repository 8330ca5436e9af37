# REGION=liechtenstein POSTGRES_PASSWORD=… docker compose -f deploy/container/compose.yaml up
name: osmtide

services:
  osmtide:
    build:
      context: ../..
      dockerfile: deploy/container/Dockerfile
    environment:
      REGION: ${REGION:?name a region, such as liechtenstein}
      PGHOST: postgis
      PGUSER: osm
      PGDATABASE: osm
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    ports:
      - 127.0.0.1:9187:9187
    volumes:
      - store:/data
    depends_on:
      postgis:
        condition: service_healthy
    # It finishes the commit in hand.
    stop_grace_period: 2m
    restart: unless-stopped

  postgis:
    image: postgis/postgis:17-3.5
    environment:
      POSTGRES_USER: osm
      POSTGRES_DB: osm
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    ports:
      - 127.0.0.1:5432:5432
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, osm]
      interval: 5s
      retries: 60
    restart: unless-stopped

volumes:
  store:
  database:
