package snowflake_test

import (
	"fmt"
	"log"
	"time"

	"github.com/raftid/raftid/snowflake"
)

func ExampleLayout_Decode() {
	layout, err := snowflake.Preset("twitter")
	if err != nil {
		log.Fatal(err)
	}
	tweet, err := layout.Decode(1050118621198921728)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tweet.Time, tweet.Datacenter, tweet.Worker, tweet.Sequence)
	// Output: 2018-10-10 20:19:24.211 +0000 UTC 10 27 0
}

func ExampleLayoutOf() {
	layout, err := snowflake.LayoutOf(snowflake.NamespaceSpec{Tick: snowflake.Duration(10 * time.Millisecond), WorkerBits: 12})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(layout.TimeBits, "time bits last until", layout.LastUsable().Year())
	// Output: 39 time bits last until 2200
}
