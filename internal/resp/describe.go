package resp

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// info gives what clients look for before they use a connection. Every node
// is a master to them, since every node takes writes.
func (c *conn) info(args [][]byte) error {
	s := c.server
	sections := []struct{ title, fields string }{
		{"Server", fmt.Sprintf("redis_version:%s\r\nredis_mode:standalone\r\nraftid_version:%s\r\nuptime_in_seconds:%d\r\n",
			redisVersion, s.version, int64(time.Since(s.started).Seconds()))},
		{"Clients", fmt.Sprintf("connected_clients:%d\r\nmaxclients:%d\r\n", s.connections(), s.bounds.connections)},
		{"Persistence", "loading:0\r\n"},
		{"Replication", "role:master\r\nconnected_slaves:0\r\n"},
		{"Cluster", "cluster_enabled:0\r\n"},
	}
	asked := func(word string) bool {
		return slices.ContainsFunc(args[1:], func(arg []byte) bool { return isWord(arg, word) })
	}
	all := len(args) == 1 || asked("default") || asked("all") || asked("everything")
	var texts []string
	for _, section := range sections {
		if all || asked(strings.ToLower(section.title)) {
			texts = append(texts, "# "+section.title+"\r\n"+section.fields)
		}
	}
	c.out.verbatim(strings.Join(texts, "\r\n"))
	return nil
}

// configGet describes raftid in the terms that tools such as redis-benchmark ask about.
func (c *conn) configGet(args [][]byte) error {
	type setting struct{ name, value string }
	settings := slices.DeleteFunc([]setting{
		{"appendonly", "yes"},
		{"appendfsync", "always"},
		{"save", ""},
		{"databases", strconv.Itoa(databases)},
		{"maxmemory-policy", "noeviction"},
	}, func(s setting) bool {
		return !slices.ContainsFunc(args[2:], func(pattern []byte) bool { return matchGlob(bytes.ToLower(pattern), []byte(s.name)) })
	})
	c.out.pairs(len(settings))
	for _, s := range settings {
		c.out.pair(s.name, s.value)
	}
	return nil
}

// offered returns the named commands, with nil for each that raftid lacks, or with no names, all that it has.
func (s *Server) offered(names [][]byte) (commands []*command) {
	for _, name := range names {
		cmd := s.lookUp(name)
		if cmd != nil && cmd.refusal != nil {
			cmd = nil
		}
		commands = append(commands, cmd)
	}
	if len(names) == 0 {
		for _, name := range slices.Sorted(maps.Keys(s.commands)) {
			if cmd := s.commands[name]; cmd.refusal == nil {
				commands = append(commands, cmd)
			}
		}
	}
	return commands
}

func (c *conn) commandCount([][]byte) error {
	c.out.integer(int64(len(c.server.offered(nil))))
	return nil
}

func (c *conn) commandList([][]byte) error {
	commands := c.server.offered(nil)
	c.out.array(len(commands))
	for _, cmd := range commands {
		c.out.text(cmd.name)
	}
	return nil
}

func (c *conn) commandInfo(args [][]byte) error {
	c.describe(c.server.offered(args[min(2, len(args)):]))
	return nil
}

func (c *conn) describe(commands []*command) {
	c.out.array(len(commands))
	for _, cmd := range commands {
		if cmd == nil {
			c.out.null()
			continue
		}
		c.out.array(10)
		c.out.text(cmd.name)
		c.out.integer(int64(cmd.arity))
		flags := cmd.flags()
		c.out.set(len(flags))
		for _, flag := range flags {
			c.out.status(flag)
		}
		for _, position := range cmd.keyPositions() {
			c.out.integer(position)
		}
		for range 3 { // ACL categories, tips and key specifications
			c.out.set(0)
		}
		c.describe(cmd.subcommands)
	}
}

func (cmd *command) flags() []string {
	switch {
	case cmd.has(writes):
		return []string{"write"}
	case cmd.has(reads):
		return []string{"readonly"}
	case cmd.has(beforeAuth):
		return []string{"no_auth"}
	}
	return nil
}

// keyPositions returns the first key's, the last key's, and the step between keys.
func (cmd *command) keyPositions() [3]int64 {
	switch {
	case cmd.has(oneKey):
		return [3]int64{1, 1, 1}
	case cmd.has(manyKeys):
		return [3]int64{1, -1, 1}
	}
	return [3]int64{}
}

// commandDocs is where redis-cli gets its help from.
func (c *conn) commandDocs(args [][]byte) error {
	commands := slices.DeleteFunc(c.server.offered(args[2:]), func(cmd *command) bool { return cmd == nil })
	c.out.pairs(len(commands))
	for _, cmd := range commands {
		c.out.text(cmd.name)
		c.out.pairs(2)
		c.out.pair("summary", cmd.summary)
		c.out.pair("group", "raftid")
	}
	return nil
}

func (c *conn) help([][]byte) error {
	parent := c.recent
	c.out.array(1 + len(parent.subcommands))
	c.out.status(strings.ToUpper(parent.name) + " has these subcommands:")
	for _, sub := range parent.subcommands {
		c.out.status(fmt.Sprintf("%-8s %s", strings.ToUpper(sub.word()), sub.summary))
	}
	return nil
}
