package mq_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"

	"github.com/seckill-go/seckill/pkg/mq"
	"github.com/seckill-go/seckill/pkg/servers"
	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m) }

var (
	check = servertest.Check
	quiet = slog.New(slog.DiscardHandler)
)

func Example() {
	broker, err := mq.New(servertest.ExampleRabbitMQURL(), "example", slog.Default())
	if err != nil {
		panic(err)
	}
	defer broker.Close()

	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	defer stop()
	if err := broker.Publish(ctx, "reminders",
		mq.Message{Body: []byte("tea is ready"), Delay: 300 * time.Millisecond}); err != nil {
		panic(err)
	}
	broker.Consume(ctx, "reminders", func(_ context.Context, body []byte) error {
		fmt.Println(string(body))
		stop()
		return nil
	})
	// Output: tea is ready
}

// consumer consumes the queue "work" through a relay, and notes when each body came.
type consumer struct {
	*mq.Client
	namespace string
	link      *servers.Relay
	behind    *amqp.Channel // straight to the broker

	mu    sync.Mutex
	calls map[string][]time.Time
}

func consume(t *testing.T, answer func(body string, call int) error) *consumer {
	url := servertest.RabbitMQURL(t)
	conn, err := amqp.Dial(url)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	c := &consumer{namespace: servertest.Namespace(), calls: map[string][]time.Time{}}
	c.behind, err = conn.Channel()
	check(t, err)
	c.link = servertest.Relayed(t, &url)

	running := goleak.IgnoreCurrent()
	c.Client, err = mq.New(url, c.namespace, quiet)
	check(t, err)
	var consuming sync.WaitGroup
	consuming.Go(func() {
		c.Consume(t.Context(), "work", func(_ context.Context, body []byte) error {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.calls[string(body)] = append(c.calls[string(body)], time.Now())
			return answer(string(body), len(c.calls[string(body)]))
		})
	})
	t.Cleanup(func() {
		consuming.Wait()
		c.Close()
		goleak.VerifyNone(t, running)
	})
	return c
}

func succeed(string, int) error { return nil }

func (c *consumer) await(t *testing.T, body string, calls int) (times []time.Time) {
	t.Helper()
	servertest.Eventually(t, 20*time.Second, func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if times = c.calls[body]; len(times) < calls {
			return fmt.Errorf("%q came %d times, want %d", body, len(times), calls)
		}
		return nil
	})
	return times
}

func TestShortDelayDoesNotWaitBehindALongOne(t *testing.T) {
	c := consume(t, succeed)
	sent := time.Now()
	check(t, c.Publish(t.Context(), "work", mq.Message{Body: []byte("a year"), Delay: 365 * 24 * time.Hour},
		mq.Message{
			Body: []byte("2.6s"), Delay: 2600 * time.Millisecond,
		}, mq.Message{Body: []byte("100ms"), Delay: 100 * time.Millisecond}))
	short, long := c.await(t, "100ms", 1)[0].Sub(sent), c.await(t, "2.6s", 1)[0].Sub(sent)
	if short < 100*time.Millisecond || long < 2600*time.Millisecond ||
		short > long || len(c.await(t, "a year", 0)) > 0 {
		t.Errorf("they came after %v and %v", short, long)
	}
}

func TestWhatKeepsFailingIsParkedWithItsReason(t *testing.T) {
	c := consume(t, func(body string, call int) error {
		switch {
		case body == "garbled":
			return fmt.Errorf("%w: not JSON", mq.ErrUnreadable)
		case body == "outage" && call <= 5:
			return mq.ErrOutage
		case body == "cursed":
			return errors.New("it is cursed")
		}
		return nil
	})
	for _, body := range []string{"garbled", "cursed", "outage", "fine"} {
		check(t, c.Publish(t.Context(), "work", mq.Message{Body: []byte(body)}))
	}
	c.await(t, "fine", 1)
	c.await(t, "outage", 6)
	if tries := c.await(t, "cursed", 4); tries[3].Sub(tries[2]) < 4*time.Second {
		t.Errorf("the delays did not grow: %v", tries)
	}
	for _, want := range []string{"garbled.*not JSON", "cursed.*it is cursed"} {
		servertest.Eventually(t, 5*time.Second, func() error {
			parked, _, err := c.behind.Get(c.namespace+".work.parked", true)
			got := fmt.Sprint(string(parked.Body), parked.Headers["reason"])
			if !regexp.MustCompile(want).MatchString(got) {
				return fmt.Errorf("parked: %q, want %s: %w", got, want, err)
			}
			return nil
		})
	}
	if _, more, _ := c.behind.Get(c.namespace+".work.parked", true); more {
		t.Error("something else was parked")
	}
}

func TestRecoversFromACutLinkAndDeletedQueues(t *testing.T) {
	c := consume(t, succeed)
	publish := func(body string) error {
		return c.Publish(t.Context(), "work", mq.Message{Body: []byte(body), Delay: 200 * time.Millisecond})
	}
	check(t, publish("first"))
	c.await(t, "first", 1)

	c.link.Cut()
	if publish("unsent") == nil {
		t.Error("a publish over a cut link was confirmed")
	}
	c.link.Mend()
	check(t, publish("second"))
	c.await(t, "second", 1)

	for _, queue := range []string{".delay.250ms", ".work"} {
		_, err := c.behind.QueueDelete(c.namespace+queue, false, false, false)
		check(t, err)
	}
	if err := publish("unroutable"); err == nil || !strings.Contains(err.Error(), "returned") {
		t.Errorf("a publish to a missing queue gave %v", err)
	}
	check(t, publish("third"))
	c.await(t, "third", 1)
}

func TestParkedMessagesAreListedByManyAtOnceAndLeaveOnlyWhenTold(t *testing.T) {
	c := consume(t, succeed)
	const parked = mq.MaxParkedInView + 50
	servertest.Race(parked, func(i int) { check(t, c.Park(t.Context(), "work", fmt.Append(nil, i), "no luck")) })
	var first []mq.Parked
	servertest.Race(4, func(i int) {
		list, total, err := c.Parked(t.Context(), "work", 10)
		if len(list) != 10 || total != parked || err != nil {
			t.Errorf("listed %d of %d: %v", len(list), total, err)
		}
		if i == 0 {
			first = list
		}
	})
	want := func(want int) func(int, error) {
		return func(got int, err error) {
			t.Helper()
			if got != want || err != nil {
				t.Fatalf("got %d, want %d: %v", got, want, err)
			}
		}
	}
	want(0)(c.Discard(t.Context(), "work"))
	want(1)(c.Discard(t.Context(), "work", first[3].ID, "no such id"))
	want(2)(c.Replay(t.Context(), "work", first[0].ID, first[9].ID))
	c.await(t, string(first[9].Body), 1)
	want(parked - 3)(c.Depth(t.Context(), mq.ParkingOf("work")))
	want(parked - 3)(c.Replay(t.Context(), "work"))
	want(0)(c.Replay(t.Context(), "work"))
	for i := range parked {
		if body := fmt.Sprint(i); body != string(first[3].Body) {
			c.await(t, body, 1)
		}
	}
	want(0)(len(c.await(t, string(first[3].Body), 0)), nil)
}

func TestSubscribedEventsWaitForTheirConsumerAndOthersAreDropped(t *testing.T) {
	dead := servertest.RabbitMQURL(t)
	servertest.Relayed(t, &dead).Cut()
	namespace := servertest.Namespace()
	broker, err := mq.New(dead+", "+servertest.RabbitMQURL(t),
		namespace, quiet, mq.Subscription{Queue: "work", Topic: "wanted"})
	check(t, err)
	defer broker.Close()
	check(t, broker.Announce(t.Context(), mq.Event{Topic: "wanted"}, mq.Event{Topic: "unwanted"}))
	if depth, err := broker.Depth(t.Context(), "work"); depth != 1 {
		t.Fatalf("the queue has %d messages: %v", depth, err)
	}

	_, err = consume(t, succeed).behind.QueueDelete(namespace+".work", false, false, false)
	check(t, err)
	if err := broker.Announce(t.Context(), mq.Event{Topic: "wanted"}); err == nil ||
		!strings.Contains(err.Error(), "returned") {
		t.Errorf("an event for a missing queue gave %v", err)
	}
	check(t, broker.Announce(t.Context(), mq.Event{Topic: "wanted"}))
	if version, err := broker.Probe(t.Context()); version == "" || err != nil {
		t.Errorf("the probe gave %q: %v", version, err)
	}
}
