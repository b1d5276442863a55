package resp

import "github.com/raftid/raftid/internal/issuer"

// expiryOption returns the unit of SET's EX, PX, EXAT or PXAT, or the zero unit.
func expiryOption(option []byte) timeUnit {
	switch {
	case isWord(option, "ex"):
		return seconds
	case isWord(option, "px"):
		return millis
	case isWord(option, "exat"):
		return unixSeconds
	case isWord(option, "pxat"):
		return unixMillis
	}
	return timeUnit{}
}

func (c *conn) set(args [][]byte) error {
	var (
		request issuer.SetKey
		unit    timeUnit
		amount  []byte
		expires bool
	)
	for i := 3; i < len(args); i++ {
		switch option, given := args[i], expiryOption(args[i]); {
		case isWord(option, "nx") && !request.IfExists:
			request.IfMissing = true
		case isWord(option, "xx") && !request.IfMissing:
			request.IfExists = true
		case isWord(option, "keepttl") && !expires:
			request.KeepTTL = true
		case isWord(option, "get"):
			return errSwap
		case given != timeUnit{} && (!expires || given == unit) && !request.KeepTTL && i+1 < len(args):
			i++
			unit, amount, expires = given, args[i], true
		default:
			return errSyntax
		}
	}
	if expires {
		var err error
		if request.Expiry, err = unit.parse(amount, 1, c.recent.name); err != nil {
			return err
		}
	}
	return c.postponeSet(args[1], args[2], request, okOrNull)
}

func (c *conn) setNX(args [][]byte) error {
	return c.postponeSet(args[1], args[2], issuer.SetKey{IfMissing: true}, yesOrNo)
}

// settingWith returns SETEX or PSETEX.
func settingWith(unit timeUnit) func(*conn, [][]byte) error {
	return func(c *conn, args [][]byte) error {
		expiry, err := unit.parse(args[2], 1, c.recent.name)
		if err != nil {
			return err
		}
		return c.postponeSet(args[1], args[3], issuer.SetKey{Expiry: expiry}, okOrNull)
	}
}

func (c *conn) postponeSet(key, value []byte, request issuer.SetKey, report func(set bool, err error) answer) error {
	var ok bool
	if request.Value, ok = parseInt(value); !ok || request.Value < 0 {
		return errValue
	}
	return c.postponeChange(key, func(name string) answer {
		request.Name = name
		return report(c.server.issuer.SetKey(c.server.calls, c.caller, request))
	})
}

func okOrNull(set bool, err error) answer {
	if set {
		return answer{form: asOK, err: err}
	}
	return answer{form: asNull, err: err}
}
