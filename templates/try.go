package templates

// try runs each overriding piece on data in every state.
func (s *Set) try(overrides pieces) error {
	trials := s.trials()
	for _, name := range overrides.names() {
		spoke := false
		for _, d := range trials {
			out, err := s.custom.render(name, d)
			if err != nil {
				return err
			}
			spoke = spoke || out.text != ""
		}
		if !spoke && needsText(name) {
			return overrides.blank(name)
		}
	}
	return nil
}

func (s *Set) trials() []*data {
	var trials []*data
	for _, sample := range Samples() {
		t := sample.Thread
		plain := s.data(t)
		plain.Message = s.message(t, t.Messages[len(t.Messages)-1])
		plain.Option = option{1, "Yes, please"}
		plain.Input = input{Label: "Reading", Type: "number", Min: "0", Required: true}
		plain.Note = note{"The backup has finished", "ops", string(t.Ref), false}
		plain.Headline = "Ana replied"
		plain.Detail = Detail{Text: "door.jpg", Limit: "50 MiB", Fields: "Reading"}

		flagged := *plain
		flagged.ButtonsMayFail, flagged.TakesReplies, flagged.Detail.PassedOn, flagged.Total = true, true, true, 1
		formsOnly := *plain
		formsOnly.FormsOnly, formsOnly.Total = true, 12
		trials = append(trials, plain, &flagged, &formsOnly)
	}
	return trials
}
