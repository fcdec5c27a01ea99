package api

import (
	"messrelay/mess"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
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
	issued, err := ops.Register.Call(c.Context(), c.exchange, admin.Profile{ID: profile.Get("executor_id").Scalar(), Fields: profile})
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
	_, err = ops.UpdateExecutor.Call(c.Context(), c.exchange, admin.Profile{ID: id, Fields: changes})
	return c.answer(executorUpdated{id, true}, err)
}

func listCapabilities(c call) error {
	catalog, err := ops.Catalog.Call(c.Context(), c.exchange, struct{}{})
	listed := []mess.Capability{}
	for _, capability := range mess.WithTags(catalog.Capabilities, c.URL.Query()["tag"]...) {
		capability.Tags = append([]string{}, capability.Tags...)
		listed = append(listed, capability)
	}
	return c.answer(map[string][]mess.Capability{"capabilities": listed}, err)
}
