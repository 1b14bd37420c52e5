package servers

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// maxDrain keeps a frozen server from holding up a relay.
const maxDrain = 5 * time.Second

// Relay forwards TCP connections to a server, and cuts or slows them on request. It
// breaks one client's link while the server goes on serving others.
type Relay struct {
	listener net.Listener
	running  sync.WaitGroup
	delay    atomic.Int64

	mu      sync.Mutex
	target  string
	up      context.Context // ends when the link is cut
	cut     context.CancelFunc
	trigger []byte
	sprung  chan struct{}
}

// NewRelay listens on a loopback port and forwards to the address target.
func NewRelay(target string) (*Relay, error) {
	listener, err := net.Listen("tcp", loopback("0"))
	if err != nil {
		return nil, err
	}
	r := &Relay{listener: listener, target: target}
	r.Mend()
	r.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.running.Go(func() { r.forward(client) })
		}
	})
	return r, nil
}

// Address is where clients connect.
func (r *Relay) Address() string { return r.listener.Addr().String() }

// Cut closes every connection, and each new one until Mend.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut()
}

// Mend lets connections through again.
func (r *Relay) Mend() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.up == nil || r.up.Err() != nil {
		r.up, r.cut = context.WithCancel(context.Background())
	}
}

// Delay holds back each read, in both directions, for that long. 0 ends it.
func (r *Relay) Delay(by time.Duration) { r.delay.Store(int64(by)) }

// Retarget leads new connections to another address, as a failover moves a name.
func (r *Relay) Retarget(target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.target = target
}

// LoseAnswerTo delivers the next request that contains text, and closes that
// connection in place of the answer. The channel closes once the server has run it all.
func (r *Relay) LoseAnswerTo(text string) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trigger, r.sprung = []byte(text), make(chan struct{})
	return r.sprung
}

// Close cuts the link for good.
func (r *Relay) Close() {
	_ = r.listener.Close()
	r.Cut()
	r.running.Wait()
}

func (r *Relay) forward(client net.Conn) {
	defer client.Close()
	r.mu.Lock()
	ctx, hangUp := context.WithCancel(r.up)
	target := r.target
	r.mu.Unlock()
	defer hangUp()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()

	var doomed atomic.Pointer[chan struct{}]
	r.running.Go(func() {
		defer hangUp()
		r.pipe(server, client, func(request []byte) bool {
			if sprung := r.spring(request); sprung != nil {
				doomed.Store(&sprung)
			}
			return true
		})
	})
	r.running.Go(func() {
		defer hangUp()
		r.pipe(client, server, func([]byte) bool { return doomed.Load() == nil })
	})
	<-ctx.Done()
	if sprung := doomed.Load(); sprung != nil {
		_ = client.Close()
		drain(server.(*net.TCPConn))
		close(*sprung)
	}
}

// drain lets a server finish what it was sent. MySQL answers each statement of a
// request as it goes, and gives up the rest, a COMMIT too, once it cannot.
func drain(server *net.TCPConn) {
	_ = server.CloseWrite()
	_ = server.SetReadDeadline(time.Now().Add(maxDrain))
	_, _ = io.Copy(io.Discard, server)
}

// spring disarms the trigger if request matches it, and returns its channel.
func (r *Relay) spring(request []byte) chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.trigger == nil || !bytes.Contains(request, r.trigger) {
		return nil
	}
	r.trigger = nil
	return r.sprung
}

// pipe copies until either side fails or pass says no.
func (r *Relay) pipe(to, from net.Conn, pass func([]byte) bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !pass(buffer[:n]) {
			return
		}
		time.Sleep(time.Duration(r.delay.Load()))
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
