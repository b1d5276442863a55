package peer

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/raftid/raftid/internal/bench"
)

const (
	// A gRPC message follows a compression flag and its length.
	messagePrefixBytes = 5
	headerTableBytes   = 4096
	// receiveWindow outlasts any run, so the connection needs no flow control.
	receiveWindow = 1 << 30
)

// grpcConn makes one small unary call at a time, with no goroutine of its own.
// It keeps the load generator as lean for etcd as it is for raftid.
type grpcConn struct {
	conn    net.Conn
	unwatch func() bool
	writer  *bufio.Writer
	framer  *http2.Framer
	encoder *hpack.Encoder
	headers bytes.Buffer
	stream  uint32
	message []byte
}

func dialGRPC(ctx context.Context, address string) (*grpcConn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &grpcConn{conn: conn, writer: bufio.NewWriter(conn), stream: 1}
	c.unwatch = context.AfterFunc(ctx, func() { _ = conn.Close() })
	c.framer, c.encoder = http2.NewFramer(c.writer, bufio.NewReader(conn)), hpack.NewEncoder(&c.headers)
	c.framer.ReadMetaHeaders = hpack.NewDecoder(headerTableBytes, nil)
	_, err = c.writer.WriteString(http2.ClientPreface)
	return c, errors.Join(err, c.framer.WriteSettings(), c.framer.WriteWindowUpdate(0, receiveWindow))
}

func (c *grpcConn) close() {
	c.unwatch()
	_ = c.conn.Close()
}

// call returns the reply's message, which is valid until the next call.
func (c *grpcConn) call(method string, request []byte) ([]byte, error) {
	c.stream += 2
	c.headers.Reset()
	for _, header := range [...][2]string{
		{":method", "POST"}, {":scheme", "http"}, {":path", method}, {":authority", "etcd"},
		{"content-type", "application/grpc"}, {"te", "trailers"},
	} {
		_ = c.encoder.WriteField(hpack.HeaderField{Name: header[0], Value: header[1]}) // a Buffer cannot fail
	}
	c.message = append(binary.BigEndian.AppendUint32(append(c.message[:0], 0), uint32(len(request))), request...)
	err := errors.Join(
		c.conn.SetDeadline(time.Now().Add(bench.CallTimeout)),
		c.framer.WriteHeaders(http2.HeadersFrameParam{StreamID: c.stream, BlockFragment: c.headers.Bytes(), EndHeaders: true}),
		c.framer.WriteData(c.stream, true, c.message),
		c.writer.Flush())
	if err != nil {
		return nil, err
	}
	return c.receive()
}

// receive leaves its acknowledgements to go out with the next call.
func (c *grpcConn) receive() ([]byte, error) {
	c.message = c.message[:0]
	for {
		frame, err := c.framer.ReadFrame()
		switch frame := frame.(type) {
		case *http2.SettingsFrame:
			if !frame.IsAck() {
				err = c.framer.WriteSettingsAck()
			}
		case *http2.PingFrame:
			err = c.framer.WritePing(true, frame.Data)
		case *http2.DataFrame:
			c.message = append(c.message, frame.Data()...)
		case *http2.GoAwayFrame:
			err = fmt.Errorf("the server ended the connection: %s", frame.ErrCode)
		case *http2.RSTStreamFrame:
			if frame.StreamID == c.stream {
				err = fmt.Errorf("the server reset the call: %s", frame.ErrCode)
			}
		case *http2.MetaHeadersFrame:
			if err != nil || !frame.StreamEnded() {
				break
			}
			if len(c.message) < messagePrefixBytes {
				return nil, fmt.Errorf("the call failed: %v", frame.RegularFields())
			}
			return c.message[messagePrefixBytes:], nil
		}
		if err != nil {
			return nil, err
		}
	}
}
