// Package office is the former name of package mail.
package office

import "messrelay/relay/mail"

// Bridge is mail.Bridge.
type Bridge = mail.Bridge
