package mess

import "regexp"

// Card is what a thread file says of one of its request's cards.
type Card struct {
	// Place stands for the channel, and Key names the card there.
	Place, Key string
	// Heard holds the IDs of the replies to it that the thread has.
	Heard []string
}

var cardKey = regexp.MustCompile(`^[a-z0-9]{1,20}$`)

func cardList(cards []Card) Value {
	var list []Value
	for _, c := range cards {
		list = append(list, Map().WithText("place", c.Place).WithText("key", c.Key).withFilled("heard", Texts(c.Heard...)))
	}
	return List(list...)
}

func readCards(list Value) (cards []Card) {
	for _, v := range list.Items() {
		if key := v.Get("key").Scalar(); cardKey.MatchString(key) {
			cards = append(cards, Card{v.Get("place").Scalar(), key, v.Get("heard").Strings()})
		}
	}
	return cards
}
