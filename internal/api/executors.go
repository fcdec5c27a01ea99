package api

import (
	"messrelay/mess"
	"messrelay/relay"
)

// This file has the routes for executors in the shapes of the MESS exchange server.

type registered struct {
	ID      string `json:"executor_id"`
	Key     string `json:"api_key"`
	Message string `json:"message"`
}

func register(c call) error {
	profile, err := c.object()
	if err != nil {
		return err
	}
	issued, err := c.session().Register(c.Context(), profile.Get("executor_id").Scalar(), profile)
	return c.created(registered{issued.Name, issued.Secret, "Keep this key: it cannot be shown again."}, err)
}

type executorUpdated struct {
	ID      string `json:"executor_id"`
	Updated bool   `json:"updated"`
}

func updateExecutor(c call) error {
	changes, err := c.object()
	if err != nil {
		return err
	}
	id := c.PathValue("id")
	return c.answer(executorUpdated{id, true}, c.session().UpdateExecutor(c.Context(), id, changes))
}

func listExecutors(c call) error {
	executors, err := c.session().Executors(c.Context())
	return c.answer(map[string][]relay.Executor{"executors": executors}, err)
}

func listCapabilities(c call) error {
	catalog, err := c.exchange.Catalog(c.Context())
	listed := []mess.Capability{}
	for _, capability := range mess.WithTags(catalog.Capabilities, c.URL.Query()["tag"]...) {
		capability.Tags = append([]string{}, capability.Tags...)
		listed = append(listed, capability)
	}
	return c.answer(map[string][]mess.Capability{"capabilities": listed}, err)
}
