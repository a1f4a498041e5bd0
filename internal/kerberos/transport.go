package kerberos

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
)

const (
	kdcTimeout = 10 * time.Second
	// kdcStagger is how long one KDC may be silent before the next is asked as well.
	kdcStagger = 300 * time.Millisecond
	maxReply   = 1 << 20
)

type route struct{ network, address string }

// routes lists the ways to a realm's KDCs: TCP first, since it tells at once that a KDC is down.
func (c *Config) routes(ctx context.Context, realm string) ([]route, error) {
	var addresses []string
	for _, address := range words(c.profile.all("realms", realm, "kdc")...) {
		if strings.Contains(address, "://") {
			continue
		}
		address = strings.TrimPrefix(strings.TrimPrefix(address, "tcp/"), "udp/")
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = net.JoinHostPort(strings.Trim(address, "[]"), "88")
		}
		addresses = append(addresses, address)
	}
	noDNS := slices.Contains([]string{"false", "no", "n", "off", "0", "nil"}, strings.ToLower(c.setting("dns_lookup_kdc")))
	for _, network := range []string{"tcp", "udp"} {
		if len(addresses) == 0 && !noDNS {
			_, records, _ := net.DefaultResolver.LookupSRV(ctx, "kerberos", network, realm+".")
			for _, record := range records {
				addresses = append(addresses, net.JoinHostPort(record.Target, strconv.Itoa(int(record.Port))))
			}
		}
	}
	if len(addresses) == 0 {
		return nil, fail(ErrUnreachable, "no KDC is known for the realm %s; add kdc = HOST for it under [realms] in %s (HTTPS proxies are not supported)", realm, c.source)
	}
	var routes []route
	for _, network := range []string{"tcp", "udp"} {
		for _, address := range addresses {
			if network == "tcp" || c.setting("udp_preference_limit") != "1" {
				routes = append(routes, route{network, address})
			}
		}
	}
	return routes, nil
}

// ask returns the first answer that a KDC of realm gives to request. A KRB-ERROR comes as a *refusal.
func (c *Config) ask(ctx context.Context, realm string, request []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, kdcTimeout)
	defer cancel()
	routes, err := c.routes(ctx, realm)
	if err != nil {
		return nil, err
	}
	type outcome struct {
		reply []byte
		err   error
	}
	outcomes := make(chan outcome, len(routes))
	var failures []string
	for started := 0; len(failures) < len(routes); {
		var next <-chan time.Time
		if started < len(routes) {
			go func(r route) {
				reply, err := r.exchange(ctx, request)
				if err != nil && ctx.Err() != nil {
					err = fmt.Errorf("%s %s: no answer in time", r.network, r.address)
				}
				outcomes <- outcome{reply, err}
			}(routes[started])
			started++
			next = time.After(kdcStagger)
		}
		select {
		case <-next:
		case o := <-outcomes:
			if o.err == nil {
				r := asRefusal(o.reply)
				if r == nil {
					return o.reply, nil
				}
				if r.ErrorCode != errorcode.KRB_ERR_RESPONSE_TOO_BIG && r.ErrorCode != errorcode.KDC_ERR_SVC_UNAVAILABLE {
					return nil, r
				}
				o.err = r
			}
			failures = append(failures, o.err.Error())
		}
	}
	return nil, fail(ErrUnreachable, "no KDC of %s is reachable (%s); check the KDC, and its address in %s", realm, strings.Join(failures, "; "), c.source)
}

func (r route) exchange(ctx context.Context, request []byte) ([]byte, error) {
	conn, err := new(net.Dialer).DialContext(ctx, r.network, r.address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if r.network == "udp" {
		if _, err := conn.Write(request); err != nil {
			return nil, err
		}
		reply := make([]byte, 1<<16)
		n, err := conn.Read(reply)
		return reply[:n], err
	}
	if _, err := conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...)); err != nil {
		return nil, err
	}
	var size uint32
	if err = binary.Read(conn, binary.BigEndian, &size); err == nil && size > maxReply {
		err = errors.New("the answer is not a KDC's")
	}
	var reply []byte
	if err == nil {
		reply = make([]byte, size)
		_, err = io.ReadFull(conn, reply)
	}
	if err != nil {
		return nil, fmt.Errorf("tcp %s: %w", r.address, err)
	}
	return reply, nil
}
