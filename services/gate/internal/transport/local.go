package transport

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// Local is a connection from within the process. Its calls pass the door like any
// other, with the headers that [Incoming] put in their context and any that they add.
func (p Ports) Local() grpc.ClientConnInterface {
	l := local{p, map[string]localMethod{}}
	for _, service := range p.Services {
		for _, method := range service.Description.Methods {
			l.methods["/"+service.Description.ServiceName+"/"+method.MethodName] = localMethod{service, method}
		}
	}
	return l
}

type local struct {
	ports   Ports
	methods map[string]localMethod
}

type localMethod struct {
	service Service
	method  grpc.MethodDesc
}

func (l local) Invoke(ctx context.Context, name string, request, reply any, _ ...grpc.CallOption) error {
	if added, ok := metadata.FromOutgoingContext(ctx); ok {
		headers, _ := metadata.FromIncomingContext(ctx)
		ctx = metadata.NewOutgoingContext(metadata.NewIncomingContext(ctx, metadata.Join(added, headers)), nil) // or they would travel on to adapters
	}
	m := l.methods[name]
	response, err := l.ports.call(ctx, m.service, m.method, name, func(into any) error {
		proto.Merge(into.(proto.Message), request.(proto.Message))
		return nil
	})
	if err == nil {
		proto.Merge(reply.(proto.Message), response.(proto.Message))
	}
	return err
}

func (local) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, status.Error(codes.Unimplemented, "every method is unary")
}
