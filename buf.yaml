version: v2
modules:
  - path: proto
    lint:
      use: [STANDARD]
      # Propose, Resume and Undo answer alike, so a client handles one type.
      ignore_only:
        RPC_REQUEST_RESPONSE_UNIQUE: [proto/interlock/gate/v1/gate.proto]
        RPC_RESPONSE_STANDARD_NAME: [proto/interlock/gate/v1/gate.proto]
  - path: third_party/proto
    lint:
      ignore: [third_party/proto]
