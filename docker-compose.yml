# Three nodes on one machine. Start them with `make up`, which builds the
# binary and writes a cluster secret and an admin token to .env.
# N1_HTTP_PORT, N1_REDIS_PORT and so on move the published ports.

x-node: &node
  build: .
  env_file: .env
  environment:
    RAFTID_PEERS: n1:7801,n2:7801,n3:7801
    RAFTID_REDIS: 0.0.0.0:7601
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  n1:
    <<: *node
    command: serve --name n1 --advertise n1:7801
    volumes: ["n1:/data"]
    ports:
      - "127.0.0.1:${N1_HTTP_PORT:-7701}:7701"
      - "127.0.0.1:${N1_REDIS_PORT:-7601}:7601"
  n2:
    <<: *node
    command: serve --name n2 --advertise n2:7801
    volumes: ["n2:/data"]
    ports:
      - "127.0.0.1:${N2_HTTP_PORT:-7702}:7701"
      - "127.0.0.1:${N2_REDIS_PORT:-7602}:7601"
  n3:
    <<: *node
    command: serve --name n3 --advertise n3:7801
    volumes: ["n3:/data"]
    ports:
      - "127.0.0.1:${N3_HTTP_PORT:-7703}:7701"
      - "127.0.0.1:${N3_REDIS_PORT:-7603}:7601"

volumes:
  n1:
  n2:
  n3:
