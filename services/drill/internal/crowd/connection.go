package crowd

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

const (
	// answerTimeout is well past the 5 s in which the service promises at least a 503.
	answerTimeout = 8 * time.Second
	maxAnswer     = 1 << 20
)

// connection is HTTP/1.1 with no client around it. An http.Client would cost
// more than the service spends on a refusal, and re-sends a keyed request unseen.
type connection struct {
	target *url.URL
	conn   net.Conn
	reader *bufio.Reader
	// These are kept from one request to the next.
	out, content []byte
	in           bytes.Buffer
}

// exchange sends c.out. The body that it returns is valid until the next call.
func (c *connection) exchange() (status int, body []byte, err error) {
	keep := false
	defer func() {
		if !keep {
			c.close()
		}
	}()
	if c.conn == nil {
		if err := c.dial(); err != nil {
			return 0, nil, err
		}
	}
	if err := c.conn.SetDeadline(time.Now().Add(answerTimeout)); err != nil {
		return 0, nil, err
	}
	if _, err := c.conn.Write(c.out); err != nil {
		return 0, nil, err
	}
	//nolint:bodyclose // it is read to its end, or the connection is closed
	response, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return 0, nil, err
	}
	c.in.Reset()
	size, err := c.in.ReadFrom(io.LimitReader(response.Body, maxAnswer))
	keep = err == nil && size < maxAnswer && !response.Close
	return response.StatusCode, c.in.Bytes(), err
}

func (c *connection) dial() error {
	dial, port := (&net.Dialer{Timeout: answerTimeout}).Dial, "80"
	if c.target.Scheme == "https" {
		dial, port = (&tls.Dialer{NetDialer: &net.Dialer{Timeout: answerTimeout}}).Dial, "443"
	}
	conn, err := dial("tcp", net.JoinHostPort(c.target.Hostname(), cmp.Or(c.target.Port(), port)))
	if err == nil {
		c.conn, c.reader = conn, bufio.NewReader(conn)
	}
	return err
}

func (c *connection) close() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}
