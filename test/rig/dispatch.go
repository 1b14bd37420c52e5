package rig

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/seckill-go/seckill/pkg/servers/servertest"
)

// StartDispatch migrates dispatch and runs an instance of it until the test ends.
func (d *Deployment) StartDispatch(overrides ...string) *Instance {
	d.t.Helper()
	if output, code := d.RunProgram("seckill-dispatch", overrides, "migrate"); code != 0 {
		d.t.Fatal(output)
	}
	return d.serve("seckill-dispatch", overrides)
}

// Shipment is a shipment as dispatch lists it.
type Shipment struct {
	ID, Sale, SKU, Buyer, Delivery string
	OrderID                        string `json:"order_id"`
	Quantity                       int
	Drill                          bool
	Metadata                       map[string]string
}

// Shipments pages through a sale's shipments, on an instance of dispatch.
func (in *Instance) Shipments(sale string) (shipments []Shipment) {
	in.t.Helper()
	for cursor := ""; ; {
		page := Decode[Page](in.t, in.Send("GET", in.URL+"/v1/shipments?limit=300&sale="+sale+"&cursor="+cursor,
			"", "Authorization", "Bearer "+AdminToken).Want(in.t, "200"))
		if shipments, cursor = append(shipments, page.Shipments...), page.NextCursor; cursor == "" {
			return shipments
		}
	}
}

// AwaitShipments waits until dispatch has one shipment for each of a sale's paid orders, and no other.
func (in *Instance) AwaitShipments(dispatch *Instance, sale string) (shipments []Shipment) {
	in.t.Helper()
	servertest.Eventually(in.t, 30*time.Second, func() error {
		var paid, shipped []string
		for _, order := range in.Orders(sale) {
			if order.Status == "paid" {
				paid = append(paid, order.ID)
			}
		}
		shipments = dispatch.Shipments(sale)
		for _, shipment := range shipments {
			shipped = append(shipped, shipment.OrderID)
		}
		if slices.Sort(paid); len(paid) == 0 || !slices.Equal(paid, shipped) {
			time.Sleep(200 * time.Millisecond)
			return fmt.Errorf("%d orders are paid, and %d shipped", len(paid), len(shipped))
		}
		return nil
	})
	return shipments
}

// Event is an event as a subscriber gets it.
type Event struct {
	SpecVersion, ID, Source, Type, Subject string
	Time                                   time.Time
	Drill                                  bool
	Data                                   struct {
		Order   *Order
		Version int64
		Refund  *Refund
	}
	Body string `json:"-"`
}

// Broker is a channel straight to the deployment's RabbitMQ.
func (d *Deployment) Broker() *amqp.Channel {
	d.t.Helper()
	conn, err := amqp.Dial(d.AMQPURL)
	servertest.Check(d.t, err)
	d.t.Cleanup(func() { _ = conn.CloseDeadline(time.Now().Add(time.Second)) })
	channel, err := conn.Channel()
	servertest.Check(d.t, err)
	return channel
}

// Subscribe listens to all events from now on. heard returns those so far, repeats included.
func (d *Deployment) Subscribe() (heard func() []Event) {
	d.t.Helper()
	broker, exchange := d.Broker(), d.Namespace+".events"
	servertest.Check(d.t, broker.ExchangeDeclare(exchange, "topic", true, false, false, false, nil))
	queue, err := broker.QueueDeclare("", false, true, true, false, nil)
	servertest.Check(d.t, err)
	servertest.Check(d.t, broker.QueueBind(queue.Name, "#", exchange, false, nil))
	deliveries, err := broker.Consume(queue.Name, "", true, false, false, false, nil)
	servertest.Check(d.t, err)
	var (
		mu     sync.Mutex
		events []Event
	)
	go func() {
		for delivery := range deliveries {
			event := Event{Body: string(delivery.Body)}
			err := json.Unmarshal(delivery.Body, &event)
			if err != nil || event.Type != delivery.RoutingKey || delivery.DeliveryMode != amqp.Persistent {
				event.Type = "malformed"
			}
			mu.Lock()
			events = append(events, event)
			mu.Unlock()
		}
	}()
	return func() []Event {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(events)
	}
}
