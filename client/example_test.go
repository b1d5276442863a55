package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/raftid/raftid/client"
)

func Example() {
	server, stop := startExampleNode() // or the URLs that `raftid dev` prints
	defer stop()
	c, err := client.New(client.Config{Servers: []string{server}})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	ctx := context.Background()
	_, err = c.Sequence("order_no").Next(ctx)
	fmt.Println(errors.Is(err, client.ErrNotFound))

	orders := c.SequenceFrom("order_no", 100001)
	fmt.Println(orders.Next(ctx))
	fmt.Println(orders.Batch(ctx, 3))
	// Output:
	// true
	// 100001 <nil>
	// [100002 100003 100004] <nil>
}

func ExampleSequence_All() {
	c, stop := startExampleClient()
	defer stop()
	ctx := context.Background()
	rows := c.Sequence("row_id")
	if _, _, err := rows.Create(ctx, client.SequenceSpec{Mode: client.Cached, Start: new(client.Int64(500))}); err != nil {
		log.Fatal(err)
	}

	names := []string{"apple", "pear", "plum"}
	for id, err := range rows.All(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(id, names[0])
		if names = names[1:]; len(names) == 0 {
			break
		}
	}
	// Output:
	// 500 apple
	// 501 pear
	// 502 plum
}

func ExampleSequence_AddRecord() {
	c, stop := startExampleClient()
	defer stop()
	ctx := context.Background()
	invoices := c.Sequence("invoice")
	if _, _, err := invoices.Create(ctx, client.SequenceSpec{Mode: client.Gapless, Format: "INV-{seq:4}"}); err != nil {
		log.Fatal(err)
	}

	// A key that is sent again gets the number that it got before.
	for _, key := range []string{"order-17", "order-18", "order-17"} {
		record, err := invoices.AddRecord(ctx, key, json.RawMessage(`{"total":1999}`))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(record.Key, record.ID)
	}
	// Output:
	// order-17 INV-0001
	// order-18 INV-0002
	// order-17 INV-0001
}
