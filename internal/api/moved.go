package api

import "messrelay/relay/auth"

// SignIn is auth.SignIn.
type SignIn = auth.SignIn

// ReachLocal is auth.ReachLocal.
const ReachLocal = auth.ReachLocal
