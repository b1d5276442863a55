package httpapi

import (
	"time"

	"github.com/raftid/raftid/internal/api"
	"github.com/raftid/raftid/internal/auth"
)

func recordRoutes() []route {
	const all = "/v1/sequences/:name/records"
	return []route{
		{name: "add_records", methods: methodPost, path: all, handle: (*server).addRecords, body: true},
		{name: "show_record", methods: methodGet, path: all + "/:id", handle: (*server).showRecord},
		{
			name: "list_records", methods: methodGet, path: all, handle: (*server).listRecords,
			query: []string{"after", "limit", "key", "period", "order"},
		},
	}
}

func (s *server) addRecords(c *call) error {
	body, err := c.body(auth.Issue)
	if err != nil {
		return err
	}
	records, array, err := parseRecords(body)
	if err != nil {
		return err
	}
	if records, err = s.issuer.AddRecords(c.context(), c.caller, c.segment("name"), records); err != nil {
		return err
	}
	if array {
		return c.send(contentJSON, append(appendRecords(c.buffer[:0], records), '\n'))
	}
	return c.sendRecord(&records[0])
}

func (s *server) showRecord(c *call) error {
	record, err := s.issuer.Record(c.context(), c.caller, c.segment("name"), c.segment("id"))
	if err != nil {
		return err
	}
	return c.sendRecord(&record)
}

func (s *server) listRecords(c *call) (err error) {
	query := api.RecordQuery{Key: c.text("key"), Period: c.text("period")}
	if query.Page, err = c.page(); err != nil {
		return err
	}
	if query.Descending, err = c.choice("order", "desc", "asc"); err != nil {
		return err
	}
	list, err := s.issuer.Records(c.context(), c.caller, c.segment("name"), query)
	if err != nil {
		return err
	}
	body := appendRecords(append(c.buffer[:0], `{"records":`...), list.Records)
	if list.Next != "" {
		body = appendString(append(body, `,"next":`...), list.Next)
	}
	return c.send(contentJSON, append(body, "}\n"...))
}

func (c *call) sendRecord(record *api.Record) error {
	return c.send(contentJSON, append(appendRecord(c.buffer[:0], record), '\n'))
}

func appendRecords(dst []byte, records []api.Record) []byte {
	dst = append(dst, '[')
	for i := range records {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendRecord(dst, &records[i])
	}
	return append(dst, ']')
}

// appendRecord copies the data in as it is stored. An encoder would parse it
// again, and might spell its strings differently from how they were sent.
func appendRecord(dst []byte, record *api.Record) []byte {
	dst = appendString(append(dst, `{"id":`...), record.ID)
	dst = appendString(append(dst, `,"key":`...), record.Key)
	dst = append(dst, `,"data":`...)
	if len(record.Data) == 0 {
		dst = append(dst, "null"...)
	}
	dst = append(append(dst, record.Data...), `,"created_at":"`...)
	return append(record.CreatedAt.AppendFormat(dst, time.RFC3339Nano), `"}`...)
}
