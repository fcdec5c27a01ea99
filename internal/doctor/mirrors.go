package doctor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"messrelay/config"
	"messrelay/internal/advice"
	"messrelay/internal/daemon"
	"messrelay/store"
	"messrelay/store/folder"
)

func (e *exam) checkMirrors(ctx context.Context, name string, tenant config.Tenant) {
	if tenant.Folder != "" {
		report := e.about("folder", e.within(name, ""))
		if err := writable(ctx, tenant.Folder); err != nil {
			report.fail("%v, or name another folder", err)
		} else {
			report.ok("thread files can be written in %s", tenant.Folder)
		}
	}
	if dir := tenant.Capabilities; dir != "" {
		if _, err := os.ReadDir(dir); err != nil {
			e.about("folder", e.within(name, "capabilities")).fail("%v: make that folder, or remove the setting", err)
		}
	}
	if tenant.GitHub.Repo == "" {
		return
	}
	report := e.about("github", e.within(name, ""))
	branch, warnings, err := Repository(ctx, tenant.GitHub, hasChat(tenant))
	if err != nil {
		report.fail("%v", err)
	} else {
		report.ok("the token reads %s, and its owner may push to %s", tenant.GitHub.Repo, branch)
	}
	for _, warning := range warnings {
		report.warn("%s", warning)
	}
}

// Repository checks a repository for a tenant that may also post cards in a chat.
func Repository(ctx context.Context, g config.GitHub, postsCards bool) (branch string, warnings []string, err error) {
	tree, err := daemon.NewRepository(g, nil, nil)
	if err != nil {
		return "", nil, err
	}
	defer tree.Close()
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	info, err := tree.Describe(ctx)
	if store.FaultOf(err) == store.Temporary {
		err = fmt.Errorf("%w; %s", err, fixNetwork)
	} else if err == nil {
		err = advice.Refusal(info)
	}
	return info.Branch, advice.Warnings(info, postsCards), err
}

// writable tries the nearest part of dir that exists, so that it makes no folder.
func writable(ctx context.Context, dir string) error {
	for !exists(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file, not a folder: move it away", dir)
	}
	tree, err := folder.New(folder.Options{Dir: dir})
	if err != nil {
		return err
	}
	defer tree.Close()
	info, err := tree.Describe(ctx)
	if err == nil && !info.CanWrite {
		err = fmt.Errorf("nothing can be written in %s: give this user the right to", dir)
	}
	return err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
