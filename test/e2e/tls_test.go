//go:build long

package e2e

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/test/rig"
)

func TestSaleRunsOverTLSToAllThreeServers(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // of a certificate for 127.0.0.1
	lender.Close()
	save := func(kind string, content []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		check(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600))
		return path
	}
	cert := save("CERTIFICATE", lender.Certificate().Raw)
	set := must(servers.StartAllWithTLS(t.Context(), cert,
		save("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey))(t))))(t)
	t.Cleanup(set.Stop)
	d := rig.Unmigrated(t)
	d.DSN, d.RedisURL, d.AMQPURL = set.MySQL.URL, set.Redis.URL, set.RabbitMQ.URL
	terminal{t, d, &rig.Instance{}}.run(1,
		`fail +MySQL [^\n]+certificate.*fail +Redis [^\n]+certificate.*fail +RabbitMQ [^\n]+certificate`, "check")

	trust := "SSL_CERT_FILE=" + cert
	wantExit(t, d, 0, "up to date", []string{trust}, "migrate")
	a, dispatch := d.Start(trust), d.StartDispatch(trust)
	a.CreateSale("s", 100)
	a.Pay("p", a.Buy("s", "ann", "", "").Order(t)).Want(t, "200")
	a.AwaitShipments(dispatch, "s")
	eventually(t, 5*time.Second, func() error {
		if a.Buy("s", rand.Text(), "", ""); rig.Metric(gateSaid("go"), a) == 0 {
			return errors.New("no purchase has passed the gate in Redis")
		}
		return nil
	})
}
