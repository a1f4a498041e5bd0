package login

import (
	"context"
	"net/http"
)

// HTTPClient returns a client for the cluster's web servers.
func (l *Login) HTTPClient() (*http.Client, error) { return &http.Client{}, nil }

func (l *Login) checkHTTP(context.Context) []Finding { return nil }
