version: v2
modules:
  - path: proto
    lint:
      use: [STANDARD]
  - path: third_party/proto
    lint:
      ignore: [third_party/proto]
