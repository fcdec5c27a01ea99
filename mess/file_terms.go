package mess

// withTermKeys adds a message's terms and vote to the keys that only mess-relay reads.
func withTermKeys(own Value, m Message) Value {
	if t := m.Terms; t != nil {
		own = own.With("terms", Map().withFilled("people", Texts(t.People...)).withFilled("channels", Texts(t.Channels...)).
			With("approvals", Int(int64(t.Approvals))))
	}
	var accounts []Value
	for _, a := range m.Accounts {
		accounts = append(accounts, Map().With("realm", Text(a.Realm)).With("id", Text(a.ID)))
	}
	if m.Ignored {
		own = own.With("ignored", Bool(true))
	}
	return own.WithText("vote", string(m.Vote)).withFilled("accounts", List(accounts...))
}

// readTermKeys undoes withTermKeys.
func readTermKeys(own Value, m Message) Message {
	if terms := own.Get("terms"); !terms.IsZero() && m.Has(RequestKind) {
		m.Terms = &Terms{terms.Get("people").Strings(), terms.Get("channels").Strings(), max(0, int(terms.Get("approvals").whole()))}
	}
	for _, a := range own.Get("accounts").Items() {
		m.Accounts = append(m.Accounts, Account{a.Get("realm").Scalar(), a.Get("id").Scalar()})
	}
	m.Vote = voteWords[own.Get("vote").Scalar()]
	m.Ignored, _ = own.Get("ignored").Truth()
	return m
}
