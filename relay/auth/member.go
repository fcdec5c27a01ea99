package auth

// Member is a person's account in the chat server from which a tenant signed up.
type Member struct {
	Connection string `json:"connection"`
	User       string `json:"user"`
	// Name is what the platform called them when they signed in.
	Name string `json:"name,omitempty"`
}
