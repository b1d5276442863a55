package resp

import "strings"

// command is one entry of the table.
type command struct {
	// name is in lower case. A subcommand's is "parent|name".
	name string
	// arity counts the name too. A negative one is a least number.
	arity  int
	traits traits
	// run writes the reply or adds to the batch, or else returns the error.
	run func(c *conn, args [][]byte) error
	// refusal, in place of run, says why raftid lacks the command.
	refusal     error
	subcommands []*command
	summary     string
}

type traits uint8

const (
	reads traits = 1 << iota
	writes
	oneKey
	manyKeys
	// beforeAuth commands are open to a client that may do nothing else.
	beforeAuth
	// unqueued commands run at once inside MULTI.
	unqueued
)

const maxCommandBytes = 16

func commandTable() map[string]*command {
	offer := func(name string, arity int, traits traits, run func(*conn, [][]byte) error, summary string) *command {
		return &command{name: name, arity: arity, traits: traits, run: run, summary: summary}
	}
	family := func(parent *command, subcommands ...*command) *command {
		parent.subcommands = append(subcommands, offer(parent.name+"|help", 2, 0, (*conn).help, "List the subcommands."))
		return parent
	}
	table := map[string]*command{}
	for _, cmd := range []*command{
		offer("incr", 2, writes|oneKey, (*conn).incr, "Take the next number."),
		offer("incrby", 3, writes|oneKey, (*conn).incrBy, "Take adjacent numbers, and return the last."),
		offer("snowflake", -1, writes, (*conn).snowflake, "Take snowflake IDs, as strings: SNOWFLAKE [namespace [count]]."),

		offer("get", 2, reads|oneKey, reading(value), "Return a counter."),
		offer("mget", -2, reads|manyKeys, (*conn).mget, "Return several counters."),
		offer("exists", -2, reads|manyKeys, (*conn).exists, "Count the given keys that exist."),
		offer("type", 2, reads|oneKey, reading(keyType), "Return string, or none for a missing key."),
		offer("scan", -2, reads, (*conn).scan, "Walk through the keys."),
		offer("keys", 2, reads, (*conn).keys, "List the keys that match a pattern."),
		offer("dbsize", 1, reads, (*conn).dbSize, "Count the keys."),

		offer("set", -3, writes|oneKey, (*conn).set, "Create or raise a counter."),
		offer("setnx", 3, writes|oneKey, (*conn).setNX, "Create a counter if it is missing."),
		offer("setex", 4, writes|oneKey, settingWith(seconds), "Create or raise a counter that expires in some seconds."),
		offer("psetex", 4, writes|oneKey, settingWith(millis), "Create or raise a counter that expires in some milliseconds."),

		offer("expire", -3, writes|oneKey, expiring(seconds), "Expire a key in some seconds."),
		offer("pexpire", -3, writes|oneKey, expiring(millis), "Expire a key in some milliseconds."),
		offer("expireat", -3, writes|oneKey, expiring(unixSeconds), "Expire a key at a Unix time in seconds."),
		offer("pexpireat", -3, writes|oneKey, expiring(unixMillis), "Expire a key at a Unix time in milliseconds."),
		offer("persist", 2, writes|oneKey, (*conn).persist, "Remove a key's expiry."),
		offer("ttl", 2, reads|oneKey, reading(seconds.expiryOf), "Return the seconds until a key expires."),
		offer("pttl", 2, reads|oneKey, reading(millis.expiryOf), "Return the milliseconds until a key expires."),
		offer("expiretime", 2, reads|oneKey, reading(unixSeconds.expiryOf), "Return a key's expiry as a Unix time in seconds."),
		offer("pexpiretime", 2, reads|oneKey, reading(unixMillis.expiryOf), "Return a key's expiry as a Unix time in milliseconds."),

		offer("multi", 1, unqueued, (*conn).multi, "Begin to queue commands."),
		offer("exec", 1, unqueued, (*conn).exec, "Run the queued commands, without isolation."),
		offer("discard", 1, unqueued, (*conn).discard, "Drop the queued commands."),

		offer("hello", -1, beforeAuth, (*conn).hello, "Choose the protocol, and give a token."),
		offer("auth", -2, beforeAuth, (*conn).auth, "Give a token as the password."),
		offer("quit", -1, beforeAuth|unqueued, (*conn).quit, "Close the connection."),
		offer("reset", 1, beforeAuth|unqueued, (*conn).reset, "Make the connection as new."),
		offer("ping", -1, 0, (*conn).ping, "Return PONG, or the argument."),
		offer("echo", 2, 0, (*conn).echo, "Return the argument."),
		offer("select", 2, 0, (*conn).selectDB, "Choose a database."),
		offer("info", -1, 0, (*conn).info, "Describe the server."),
		family(offer("client", -2, 0, nil, "Name or describe the connection."),
			offer("client|id", 2, 0, (*conn).clientID, "Return the connection's number."),
			offer("client|info", 2, 0, (*conn).clientInfo, "Describe the connection."),
			offer("client|getname", 2, 0, (*conn).clientGetName, "Return the connection's name."),
			offer("client|setname", 3, 0, (*conn).clientSetName, "Name the connection."),
			offer("client|setinfo", 4, 0, (*conn).clientSetInfo, "Give the client's LIB-NAME or LIB-VER.")),
		family(offer("command", -1, 0, (*conn).commandInfo, "Describe the commands."),
			offer("command|count", 2, 0, (*conn).commandCount, "Count the commands."),
			offer("command|list", 2, 0, (*conn).commandList, "Name the commands."),
			offer("command|info", -2, 0, (*conn).commandInfo, "Return the arity, flags and keys of commands."),
			offer("command|docs", -2, 0, (*conn).commandDocs, "Return a summary of commands.")),
		family(offer("config", -2, 0, nil, "Return the settings that Redis tools ask for."),
			offer("config|get", -3, 0, (*conn).configGet, "Return the settings that match patterns.")),
	} {
		table[cmd.name] = cmd
	}
	for refusal, names := range map[replyError]string{
		errLowers:    "decr decrby",
		errDeletes:   "del unlink getdel flushdb flushall",
		errRenames:   "rename renamenx move swapdb",
		errFraction:  "incrbyfloat",
		errSwap:      "getset",
		errManySets:  "mset msetnx",
		errWatch:     "watch",
		errScripting: "eval evalsha script",
	} {
		for name := range strings.FieldsSeq(names) {
			table[name] = &command{name: name, arity: -1, refusal: refusal}
		}
	}
	return table
}

func (cmd *command) has(trait traits) bool { return cmd.traits&trait != 0 }

// word is what a client types for the command, after its parent if it has one.
func (cmd *command) word() string { return cmd.name[strings.IndexByte(cmd.name, '|')+1:] }

func (cmd *command) subcommand(name []byte) *command {
	for _, sub := range cmd.subcommands {
		if isWord(name, sub.word()) {
			return sub
		}
	}
	return nil
}

// lookUp returns the command of that name, in any case, or nil.
func (s *Server) lookUp(name []byte) *command {
	var lowered [maxCommandBytes]byte
	if len(name) > len(lowered) {
		return nil
	}
	for i, c := range name {
		lowered[i] = lower(c)
	}
	return s.commands[string(lowered[:len(name)])]
}

// dispatch runs or queues one request.
func (c *conn) dispatch(args [][]byte) {
	cmd, err := c.resolve(args)
	switch {
	case err != nil:
		err = c.spoilTransaction(cmd, err)
	case c.transaction != nil && !cmd.has(unqueued):
		err = c.enqueue(args)
	default:
		err = cmd.run(c, args)
	}
	if err != nil {
		c.refuse(err)
	}
	if len(c.out.bytes) >= flushBytes || c.batch.full() {
		c.flush()
	}
}

// resolve finds a request's command, and makes Redis's checks in Redis's order.
func (c *conn) resolve(args [][]byte) (*command, error) {
	if c.recent == nil || !isWord(args[0], c.recent.name) {
		if c.recent = c.server.lookUp(args[0]); c.recent == nil {
			return nil, unknownCommand(args)
		}
	}
	cmd := c.recent
	if cmd.subcommands != nil && len(args) > 1 {
		if cmd = cmd.subcommand(args[1]); cmd == nil {
			return nil, unknownSubcommand(c.recent, args[1])
		}
	}
	switch {
	case len(args) < -cmd.arity || cmd.arity > 0 && len(args) != cmd.arity:
		return cmd, wrongArity(cmd.name)
	case !c.admitted && !cmd.has(beforeAuth):
		return cmd, errNoAuth
	}
	return cmd, cmd.refusal
}
