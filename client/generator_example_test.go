package client_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/raftid/raftid/client"
)

func ExampleClient_Generator() {
	c, stop := startExampleClient()
	defer stop()
	ctx := context.Background()
	generator, err := c.Generator(ctx, client.DefaultNamespace, client.GeneratorConfig{Module: "billing"})
	if err != nil {
		log.Fatal(err)
	}
	defer generator.Close()

	id, err := generator.Next(ctx)
	if err != nil {
		log.Fatal(err)
	}
	parts, err := generator.Layout().Decode(id)
	fmt.Println("minted by worker", parts.Worker, err)
	// Output: minted by worker 0 <nil>
}

// Several worker IDs pass the layout's ceiling of 4,096 IDs a millisecond.
func ExampleGenerator_Append() {
	c, stop := startExampleClient()
	defer stop()
	ctx := context.Background()
	generator, err := c.Generator(ctx, client.DefaultNamespace, client.GeneratorConfig{Workers: 8})
	if err != nil {
		log.Fatal(err)
	}
	defer generator.Close()

	ids, err := generator.Append(ctx, nil, 100_000)
	fmt.Println(len(ids), slices.IsSorted(ids), err)
	// Output: 100000 true <nil>
}
