# Set POSTGRES_PASSWORD and NEO4J_PASSWORD first, for example in .env. Neither has a default.
# `docker compose logs anneal` shows the admin token, after the first start only.
services:
  anneal:
    build: .
    environment:
      ANNEAL_DATABASE_URL: postgresql://anneal@postgres/anneal
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
      NEO4J_URI: bolt://neo4j:7687
      NEO4J_PASSWORD: ${NEO4J_PASSWORD:?set NEO4J_PASSWORD, of 8 characters or more}
    ports: ["127.0.0.1:8700:8700"]
    volumes: ["workspace:/home/anneal/.anneal"]
    depends_on:
      postgres: {condition: service_healthy}
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: anneal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=anneal]
      interval: 2s
      retries: 30
    restart: unless-stopped

  neo4j:
    image: neo4j:5
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set NEO4J_PASSWORD, of 8 characters or more}
    ports: ["127.0.0.1:7474:7474", "127.0.0.1:7687:7687"]
    volumes: ["neo4j:/data"]
    restart: unless-stopped

volumes:
  workspace:
  postgres:
  neo4j:
