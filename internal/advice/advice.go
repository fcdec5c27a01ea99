// Package advice says what is amiss with a repository's or a webhook's settings, in
// the same words for the daemon, doctor and init.
package advice

import (
	"fmt"

	"messrelay/store"
)

// Refusal says why nothing can be pushed to a repository, or is nil.
func Refusal(repo store.TreeInfo) error {
	if repo.CanWrite {
		return repo.CheckPrivacy()
	}
	return fmt.Errorf(`the token cannot push to %s: give it "Contents: read and write" there, and unarchive the repository if it is archived`, repo.Location)
}

// Warnings lists what works, but not as the owner would wish. postsCards says
// that the tenant has a chat.
func Warnings(repo store.TreeInfo, postsCards bool) (warnings []string) {
	if repo.Public && repo.AllowPublic {
		warnings = append(warnings, repo.Location+" is public, so anyone can read every request and photo: make it private under Settings, General")
	}
	if repo.Protected {
		warnings = append(warnings, "the branch "+repo.Branch+" is protected, which may refuse the relay's commits: let the token's owner bypass the rule, or lift it")
	}
	if repo.Notifier != "" && postsCards {
		warnings = append(warnings, "the workflow "+repo.Notifier+" announces new requests too, so people may be asked twice: disable that workflow under Actions, or delete it")
	}
	return warnings
}

// NoPublicURL is the warning for a webhook in a config without public_url.
const NoPublicURL = "its cards cannot link to the web inbox; set public_url"
