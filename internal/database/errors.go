package database

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-sql-driver/mysql"

	"github.com/seckill-go/seckill/pkg/batch"
)

// ErrRejected means that MySQL is up and will not store something.
var ErrRejected = errors.New("MySQL rejected the change")

// MySQL's error numbers.
const (
	duplicateKey  = 1062
	lockTimeout   = 1205
	deadlock      = 1213
	checkViolated = 3819
)

// lostRace reports whether another attempt may do better. A duplicate key is a
// row, such as a payment, that another transaction stored first.
func lostRace(err error) bool {
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains([]uint16{duplicateKey, lockTimeout, deadlock}, failure.Number)
}

// rejected reports whether the data is at fault, by SQLSTATE class: a bad value,
// a broken constraint, or a trigger's signal.
func rejected(err error) bool {
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return false
	}
	class := string(failure.SQLState[:2])
	return failure.Number == checkViolated || class == "22" || class == "23" || class == "45"
}

// IsDuplicate reports whether a row with that key exists.
func IsDuplicate(err error) bool { return errors.Is(err, &mysql.MySQLError{Number: duplicateKey}) }

const maxAttempts = 3

// CommitBatch stores a batch with transact, and sets each call's error. It retries only
// what MySQL says it did not commit, and halves a batch that MySQL rejects until
// the bad call fails alone.
func CommitBatch[In, Out any](calls []*batch.Call[In, Out], transact func([]*batch.Call[In, Out]) error) {
	var err error
	for range maxAttempts {
		if err = transact(calls); !lostRace(err) {
			break
		}
	}
	if rejected(err) && len(calls) > 1 {
		CommitBatch(calls[:len(calls)/2], transact)
		CommitBatch(calls[len(calls)/2:], transact)
		return
	}
	if rejected(err) {
		err = fmt.Errorf("%w: %w", ErrRejected, err)
	}
	for _, call := range calls {
		call.Err = err
	}
}
