package console

import (
	"io"
	"mime"
	"net/http"

	"messrelay/config"
	"messrelay/relay/admin"
	"messrelay/relay/ops"
)

type dataPage struct {
	Limits   config.Limits
	Deletion form
}

func (v visit) deletionForm() form {
	return formOf(field{Key: "confirm", Label: "To confirm, type " + string(v.Pass.Tenant), Required: true})
}

func (v visit) showData() error {
	return v.render(http.StatusOK, "data", dataPage{v.view.Limits, v.deletionForm()})
}

func (v visit) export() error {
	archive, err := ops.ExportTenant.Call(v.Context(), v.relay, struct{}{})
	if err != nil {
		return err
	}
	defer archive.Close()
	v.W.Header().Set("Content-Type", "application/zip")
	v.W.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": string(v.Pass.Tenant) + ".zip"}))
	if _, err := io.Copy(v.W, archive); err != nil {
		v.Explain(err)
		panic(http.ErrAbortHandler) // The browser then says that the download failed, and keeps no half of it.
	}
	return nil
}

func (v visit) deleteTenant() error {
	deleted, err := ops.DeleteTenant.Call(v.Context(), v.relay, admin.Deletion{Confirm: v.typed("confirm")})
	if err != nil {
		status, f := v.refused(v.deletionForm(), err)
		return v.render(status, "data", dataPage{v.view.Limits, f})
	}
	v.Render(http.StatusOK, pages, "deleted", deleted)
	return nil
}
