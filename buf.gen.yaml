version: v2
inputs:
  - directory: proto
plugins:
  - local: [go, run, google.golang.org/protobuf/cmd/protoc-gen-go]
    out: gen
    opt: paths=source_relative
  - local: [go, run, google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2]
    out: gen
    opt: [paths=source_relative, require_unimplemented_servers=false]
  - local: [go, run, ./internal/tool/protoc-gen-interlock]
    out: .
    strategy: all
