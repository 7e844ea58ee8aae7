# Shortlist on PostgreSQL. It needs POSTGRES_PASSWORD in a file named .env: see docs/deployment.md.
services:
  shortlist:
    build: .
    restart: unless-stopped
    # The server gives running requests 30 s.
    stop_grace_period: 35s
    ports:
      - 127.0.0.1:8000:8000
    env_file: .env
    environment:
      SHORTLIST_DATABASE_URL: postgresql://shortlist:${POSTGRES_PASSWORD:?set it in .env}@database/shortlist
    volumes:
      - data:/data
      - backups:/backups
    depends_on:
      database:
        condition: service_healthy

  database:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: shortlist
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP: while it sets itself up, the image runs a server that listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=shortlist]
      interval: 2s
      retries: 30

volumes:
  backups:
  data:
  database:
