package resp

import (
	"math"
	"time"

	"github.com/raftid/raftid/internal/issuer"
)

// timeUnit is one of the four ways in which Redis spells an expiry.
type timeUnit struct {
	millis   int64
	absolute bool
}

var (
	seconds     = timeUnit{millis: 1000}
	millis      = timeUnit{millis: 1}
	unixSeconds = timeUnit{millis: 1000, absolute: true}
	unixMillis  = timeUnit{millis: 1, absolute: true}
)

// parse reads an amount of the unit, which the named command wants to be no less than least.
func (u timeUnit) parse(text []byte, least int64, command string) (*issuer.Expiry, error) {
	amount, ok := parseInt(text)
	if !ok {
		return nil, errNotInteger
	}
	most := int64(math.MaxInt64)
	if !u.absolute {
		// This clock only finds an overflow. The expiry is counted from the cluster's time.
		most -= time.Now().UnixMilli()
	}
	if amount < max(least, math.MinInt64/u.millis) || amount > most/u.millis {
		return nil, errorf("invalid expire time in '%s' command", command)
	}
	return &issuer.Expiry{Millis: amount * u.millis, Absolute: u.absolute}, nil
}

// expiryOf answers TTL and its relatives.
func (u timeUnit) expiryOf(key issuer.Key) answer {
	amount := key.ExpiresAtMillis
	switch {
	case !key.Exists:
		return answer{number: -2}
	case amount == 0:
		return answer{number: -1}
	case !u.absolute:
		amount = max(0, amount-key.NowMillis)
	}
	// To the nearest unit, in a way that cannot overflow.
	return answer{number: amount/u.millis + amount%u.millis*2/u.millis}
}

// expiring returns EXPIRE or one of its relatives.
func expiring(unit timeUnit) func(*conn, [][]byte) error {
	return func(c *conn, args [][]byte) error {
		request, err := expireConditions(args[3:])
		if err != nil {
			return err
		}
		if request.Expiry, err = unit.parse(args[2], math.MinInt64, c.recent.name); err != nil {
			return err
		}
		return c.postponeExpire(args[1], request)
	}
}

func expireConditions(options [][]byte) (request issuer.ExpireKey, err error) {
	for _, option := range options {
		switch {
		case isWord(option, "nx"):
			request.NX = true
		case isWord(option, "xx"):
			request.XX = true
		case isWord(option, "gt"):
			request.GT = true
		case isWord(option, "lt"):
			request.LT = true
		default:
			return request, errorf("Unsupported option %s", excerpt(option))
		}
	}
	switch {
	case request.NX && (request.XX || request.GT || request.LT):
		err = errorf("NX and XX, GT or LT options at the same time are not compatible")
	case request.GT && request.LT:
		err = errorf("GT and LT options at the same time are not compatible")
	}
	return request, err
}

func (c *conn) persist(args [][]byte) error { return c.postponeExpire(args[1], issuer.ExpireKey{}) }

func (c *conn) postponeExpire(key []byte, request issuer.ExpireKey) error {
	return c.postponeChange(key, func(name string) answer {
		request.Name = name
		return yesOrNo(c.server.issuer.ExpireKey(c.server.calls, c.caller, request))
	})
}
