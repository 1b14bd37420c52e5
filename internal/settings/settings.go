// Package settings is the settings that both services take.
package settings

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/seckill-go/seckill/internal/database"
	"github.com/seckill-go/seckill/internal/events"
	"github.com/seckill-go/seckill/internal/program"
	"github.com/seckill-go/seckill/migrations"
	"github.com/seckill-go/seckill/pkg/mq"
)

const (
	minAdminTokenBytes = 16
	minWebhookKeyBytes = 16
)

var validNamespace = regexp.MustCompile(`^[\w.:-]{1,64}$`)

// MySQL is all that migrate needs.
type MySQL struct {
	MySQLDSN string `name:"mysql-dsn" secret:"" placeholder:"DSN" help:"user:password@tcp(host:3306)/database"`
}

// Service is what serve needs in either service.
type Service struct {
	MySQL
	AMQPURL    string `name:"amqp-url" secret:"" placeholder:"URL" help:"amqp://user:password@host:5672/; several nodes' URLs, with commas."`
	Namespace  string `default:"seckill" help:"Prefix of every Redis key, queue and exchange."`
	AdminToken string `secret:"" placeholder:"TOKEN" help:"Bearer token of the admin API, at least 16 bytes."`
}

// Database does not connect yet.
func (s MySQL) Database() (*database.DB, error) {
	if err := program.Required("MYSQL_DSN", s.MySQLDSN); err != nil {
		return nil, err
	}
	db, err := database.Open(s.MySQLDSN)
	return db, program.Setting("MYSQL_DSN", err)
}

// Open connects, and fails unless the database has schema as this program knows it.
func (s MySQL) Open(ctx context.Context, schema migrations.Schema) (*database.DB, error) {
	db, err := s.Database()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, database.Timeout)
	defer cancel()
	if err := schema.Check(ctx, db.DB); err != nil {
		_ = db.Close()
		return nil, err
	}
	return db, nil
}

// Migrate brings the database up to date, and returns its version.
func (s MySQL) Migrate(ctx context.Context, schema migrations.Schema) (int64, error) {
	db, err := s.Database()
	if err != nil {
		return 0, err
	}
	defer db.Close()
	return schema.Apply(ctx, db.DB)
}

// RunMigrate is the migrate command.
func (s MySQL) RunMigrate(ctx context.Context, schema migrations.Schema, out program.Output) error {
	version, err := s.Migrate(ctx, schema)
	if err != nil {
		return err
	}
	return out.Print(struct {
		Version int64 `json:"version"`
	}{version}, fmt.Sprintf("The schema is up to date, at version %d.", version))
}

// Check finds what is missing or wrong, before anything is started.
func (s Service) Check() error {
	return cmp.Or(program.Required("MYSQL_DSN", s.MySQLDSN),
		program.Required("ADMIN_TOKEN", s.AdminToken), s.CheckAdminToken())
}

// CheckAdminToken refuses a short one.
func (s Service) CheckAdminToken() error {
	if len(s.AdminToken) < minAdminTokenBytes {
		return program.Setting("ADMIN_TOKEN",
			fmt.Errorf("must be at least %d bytes; `openssl rand -hex 32` makes one", minAdminTokenBytes))
	}
	return nil
}

// Broker does not connect yet.
func (s Service) Broker(log *slog.Logger) (*mq.Client, error) {
	if err := program.Required("AMQP_URL", s.AMQPURL); err != nil {
		return nil, err
	}
	if !validNamespace.MatchString(s.Namespace) {
		return nil, program.Setting("NAMESPACE", errors.New("must be 1 to 64 letters, digits or _ . : -"))
	}
	broker, err := mq.New(s.AMQPURL, s.Namespace, log, events.Dispatch)
	return broker, program.Setting("AMQP_URL", err)
}

// Webhooks reads one Standard Webhooks secret or, during a rotation, several with commas between.
func Webhooks(name, secrets string) (all []*webhooks.Webhook, err error) {
	for secret := range strings.SplitSeq(secrets, ",") {
		key, err := WebhookKey(name, secret)
		if err != nil {
			return nil, err
		}
		webhook, err := webhooks.NewWebhookRaw(key)
		if err != nil {
			return nil, err
		}
		all = append(all, webhook)
	}
	return all, nil
}

// WebhookKey decodes one such secret.
func WebhookKey(name, secret string) ([]byte, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(secret), "whsec_"))
	if err != nil || len(key) < minWebhookKeyBytes {
		return nil, program.Setting(name, fmt.Errorf("must be whsec_ and at least %d bytes in base64; "+
			"`echo whsec_$(openssl rand -base64 32)` makes one", minWebhookKeyBytes))
	}
	return key, nil
}
