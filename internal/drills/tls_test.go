package drills

import (
	"crypto/tls"
	"crypto/x509"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/raftid/raftid/internal/certs/certtest"
)

func trusting(certificate *x509.Certificate) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	return &tls.Config{RootCAs: roots}
}

func (d *drill) redis(address string, config *tls.Config) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: address, Password: d.token, TLSConfig: config, MaxRetries: -1, ReadTimeout: patience})
	d.Cleanup(func() { _ = client.Close() })
	return client
}

func TestBothDoorsSpeakOnlyTLSAndPickUpARenewedCertificate(t *testing.T) {
	d := newDrill(t)
	certFile, keyFile := d.path("cert.pem"), d.path("key.pem")
	first := certtest.Write(t, certFile, keyFile)
	node := d.layOut("cluster", 1).Nodes()[0]
	node.Flags = []string{"--tls-cert", certFile, "--tls-key", keyFile}
	d.raftid("init", "--data-dir", node.DataDir)
	d.check(node.Start())
	app := d.at("https://" + node.HTTPAddress())
	d.raftid("health", "--wait", patience.String(), "--server", app.url, "--ca-file", certFile)

	app.tls = trusting(first)
	app.create("orders", `{}`)
	last := app.drawAbove(0, "orders", 1)
	incr := func(client *redis.Client) {
		t.Helper()
		got, err := client.Incr(d.ctx, "orders").Result()
		if err != nil || got <= last {
			t.Fatalf("INCR gave %d after %d: %v", got, last, err)
		}
		last = got
	}
	connected := d.redis(node.RedisAddress(), trusting(first))
	incr(connected)

	if number, err := d.at(node.URL()).draw("orders", 1); err == nil {
		t.Errorf("plain HTTP drew %d", number)
	}
	if number, err := d.redis(node.RedisAddress(), nil).Incr(d.ctx, "orders").Result(); err == nil {
		t.Errorf("plain Redis drew %d", number)
	}
	d.says(d.refused("next", "orders", "--server", app.url), "certificate")

	renewed := certtest.Write(t, certFile, keyFile)
	app.tls = trusting(renewed)
	d.eventually(func() error {
		_, err := app.draw("orders", 1)
		return err
	})
	fresh := d.redis(node.RedisAddress(), trusting(renewed))
	d.eventually(func() error { return fresh.Ping(d.ctx).Err() })
	incr(fresh)
	// This client could not connect again, so its connection outlived the renewal.
	incr(connected)
}

func TestNodeWithAnUnusableCertificateDoesNotStart(t *testing.T) {
	d := newDrill(t)
	certtest.Write(t, d.path("cert.pem"), d.path("key.pem"))
	node := d.layOut("cluster", 1).Nodes()[0]
	node.Flags = []string{"--tls-cert", d.path("cert.pem")}
	d.says(d.refusalToServe(node), "--tls-key")
	node.Flags = append(node.Flags, "--tls-key", d.path("mistyped.pem"))
	d.says(d.refusalToServe(node), "mistyped.pem")
}
