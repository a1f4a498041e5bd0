package status

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// maxJMXBytes is far above the few beans that we ask for.
const maxJMXBytes = 8 << 20

var (
	errWebDenied = errors.New("access denied")
	// errNoValue is Hadoop's answer for an attribute that is null, too.
	errNoValue = errors.New("no such bean or attribute")
)

// jmx is one daemon's /jmx.
type jmx struct {
	client func() (*http.Client, error)
	// origin has a scheme and a host.
	origin url.URL
}

// beans decodes the answer to get=BEAN::ATTRIBUTE or qry=PATTERN.
func beans[Bean any](ctx context.Context, j jmx, parameter, value string) ([]Bean, error) {
	client, err := j.client()
	if err != nil {
		return nil, err
	}
	address := j.origin
	address.Path, address.RawQuery = "/jmx", url.Values{parameter: {value}}.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	fail := func(err error) ([]Bean, error) { return nil, fmt.Errorf("%s/jmx: %w", &j.origin, err) }
	response, err := client.Do(request)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if err != nil {
		return fail(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxJMXBytes))
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fail(fmt.Errorf("%w (HTTP %d)", errWebDenied, code))
	case code == http.StatusNotFound:
		return fail(errNoValue)
	case code != http.StatusOK:
		return fail(fmt.Errorf("HTTP %d", code))
	case err != nil:
		return fail(err)
	}
	var answer struct{ Beans []Bean }
	if err := json.Unmarshal(body, &answer); err != nil {
		return fail(err)
	}
	if len(answer.Beans) == 0 {
		return fail(errNoValue)
	}
	return answer.Beans, nil
}

// attribute reads one attribute alone. Others of the same bean can be huge, or take the namesystem's lock.
func attribute[T any](ctx context.Context, j jmx, bean, name string) (value T, err error) {
	found, err := beans[map[string]json.RawMessage](ctx, j, "get", bean+"::"+name)
	if err != nil {
		return value, err
	}
	if found[0][name] == nil {
		err = errNoValue
	} else {
		err = json.Unmarshal(found[0][name], &value)
	}
	if err != nil {
		return value, fmt.Errorf("%s/jmx: %s: %w", &j.origin, name, err)
	}
	return value, nil
}
