package cluster

import (
	"context"
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
)

// login gets a token whenever etcd wants a new one. etcd's client can too, but it
// cannot start while etcd is down, and sends a stale token with the very request
// for the next, which etcd 3.4 refuses for ever.
type login struct {
	user, password string
	token          atomic.Pointer[string]
}

func (l *login) dialOptions() []grpc.DialOption {
	return []grpc.DialOption{grpc.WithPerRPCCredentials(l), grpc.WithChainUnaryInterceptor(l.intercept)}
}

func (l *login) RequireTransportSecurity() bool { return false }

func (l *login) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	request, _ := credentials.RequestInfoFromContext(ctx)
	if token := l.token.Load(); token != nil && request.Method != etcdserverpb.Auth_Authenticate_FullMethodName {
		return map[string]string{rpctypes.TokenFieldNameGRPC: *token}, nil
	}
	return nil, nil
}

// intercept sends a request again if it was refused for its token, and so has had no effect.
func (l *login) intercept(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	switch err := invoke(ctx, method, request, reply, conn, options...); rpctypes.Error(err) {
	case rpctypes.ErrUserEmpty, rpctypes.ErrInvalidAuthToken, rpctypes.ErrAuthOldRevision:
	default:
		return err
	}
	var granted etcdserverpb.AuthenticateResponse
	asked := &etcdserverpb.AuthenticateRequest{Name: l.user, Password: l.password}
	if err := invoke(ctx, etcdserverpb.Auth_Authenticate_FullMethodName, asked, &granted, conn, options...); err != nil {
		return err
	}
	l.token.Store(&granted.Token)
	return invoke(ctx, method, request, reply, conn, options...)
}
