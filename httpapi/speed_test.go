package httpapi

import (
	"fmt"
	"strings"
	"testing"
)

func BenchmarkRenderThousandIDs(b *testing.B) {
	ids := make([]int64, 1000)
	for i := range ids {
		ids[i] = 2193737508566913024 + int64(i)
	}
	var buffer []byte
	for b.Loop() {
		buffer = jsonList.appendIDs(buffer[:0], ids)
	}
}

func BenchmarkParseAndRenderHundredRecords(b *testing.B) {
	record := fmt.Sprintf(`{"key":"order-12345678","data":{"total":1250,"note":%q}}`, strings.Repeat("x", 76))
	body := []byte("[" + strings.Repeat(record+",", 99) + record + "]")
	var buffer []byte
	for b.Loop() {
		records, _, err := parseRecords(body)
		if err != nil {
			b.Fatal(err)
		}
		buffer = appendRecords(buffer[:0], records)
	}
}
