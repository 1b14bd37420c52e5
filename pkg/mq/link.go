package mq

import (
	"context"
	"net"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// link is a connection with its one channel.
type link struct {
	*amqp.Channel
	conn   *amqp.Connection
	socket net.Conn
}

// dial connects to the node that last worked, or else to the next that does.
func (c *Client) dial(ctx context.Context) (l *link, err error) {
	for range c.urls {
		node := c.node.Load()
		if l, err = dialNode(ctx, c.urls[node%uint64(len(c.urls))]); err == nil {
			break
		}
		if c.node.CompareAndSwap(node, node+1); ctx.Err() != nil {
			break
		}
	}
	return l, err
}

// dialNode gives up if ctx ends meanwhile.
func dialNode(ctx context.Context, url string) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	l := new(link)
	keep := func() bool { return true }
	var err error
	l.conn, err = amqp.DialConfig(url, amqp.Config{
		Heartbeat: 5 * time.Second,
		Dial: func(network, address string) (_ net.Conn, err error) {
			if l.socket, err = new(net.Dialer).DialContext(ctx, network, address); err == nil {
				keep = l.abortWith(ctx)
			}
			return l.socket, err
		},
	})
	if err == nil {
		l.Channel, err = l.conn.Channel()
	}
	if err != nil {
		return nil, err // the deferred cancel closes the socket
	}
	keep()
	return l, nil
}

// abortWith closes the socket when ctx ends. Nothing else gets the library out
// of a write to a broker that is frozen or under an alarm.
func (l *link) abortWith(ctx context.Context) (keep func() bool) {
	return context.AfterFunc(ctx, func() { _ = l.socket.Close() })
}

// limit bounds the calls that are made before done is.
func (l *link) limit(ctx context.Context) (done func()) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	keep := l.abortWith(ctx)
	return func() { keep(); cancel() }
}

// close says goodbye if the broker is listening.
func (l *link) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
	defer cancel()
	l.abortWith(ctx)
	_ = l.conn.Close()
}

// renewChannel gives back whatever the old channel had not acknowledged.
func (l *link) renewChannel() (err error) {
	_ = l.Close() // if it is the connection that failed, the next line says so
	l.Channel, err = l.conn.Channel()
	return err
}
