package servers

import (
	"context"
	"errors"
	"strings"
)

// StartAllWithTLS is StartAll with URLs that speak TLS. The certificate, in PEM,
// must be for 127.0.0.1 and its own authority.
func StartAllWithTLS(ctx context.Context, certFile, keyFile string) (*Set, error) {
	redisPort, redisErr := FreePort()
	rabbitPort, rabbitErr := FreePort()
	if err := errors.Join(redisErr, rabbitErr); err != nil {
		return nil, err
	}
	set, err := startAll(ctx,
		[]string{
			"--tls-port", redisPort, "--tls-cert-file", certFile, "--tls-key-file", keyFile, "--tls-auth-clients", "no",
		},
		[]string{"--ssl-cert=" + certFile, "--ssl-key=" + keyFile},
		[]string{
			"listeners.ssl.1 = " + loopback(rabbitPort),
			"ssl_options.certfile = " + certFile,
			"ssl_options.keyfile = " + keyFile,
			"ssl_options.cacertfile = " + certFile,
			"ssl_options.verify = verify_none",
			"ssl_options.fail_if_no_peer_cert = false",
		})
	if err != nil {
		return nil, err
	}
	if err := set.RabbitMQ.Await(ctx, listening(loopback(rabbitPort))); err != nil { // it opens this port last
		set.Stop()
		return nil, err
	}
	set.Redis.URL = strings.NewReplacer("redis:", "rediss:", set.Redis.Address, loopback(redisPort)).
		Replace(set.Redis.URL)
	set.MySQL.URL += "?tls=true"
	set.RabbitMQ.URL = strings.NewReplacer("amqp:", "amqps:", set.RabbitMQ.Address, loopback(rabbitPort)).
		Replace(set.RabbitMQ.URL)
	return set, nil
}
