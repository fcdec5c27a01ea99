// Package channeltest is the contract suite that every chat adapter passes. It
// knows a platform only as the relay and the people in the chat do, and tests an
// optional ability only where the adapter has it.
package channeltest

import (
	"testing"

	"messrelay/channels"
	"messrelay/internal/testing/sim"
)

// Run tests an adapter. start returns a fresh simulator and a platform that
// points at it but is not running yet. The tests run in parallel, and each
// fails if the simulator has recorded a violation.
func Run(t *testing.T, start func(t *testing.T) (sim.Chat, channels.Platform)) {
	RunWithoutSocket(t, start)
	t.Run("a gap ends in Connected and history", func(t *testing.T) {
		t.Parallel()
		gapEndsInConnected(newFixture(t, start))
	})
}

// RunWithoutSocket is Run for an adapter that gets its events as HTTP requests,
// and so cannot see that it was cut off.
func RunWithoutSocket(t *testing.T, start func(t *testing.T) (sim.Chat, channels.Platform)) {
	run := func(name string, test func(*fixture)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newFixture(t, start))
		})
	}
	for name, test := range map[string]func(*fixture){
		"a card is posted and edited in place":      cardIsPostedAndEdited,
		"a card pings whom it names once":           cardPingsOnce,
		"a blank card is accepted":                  blankCardIsAccepted,
		"remarks stand under the card":              remarksStandUnderTheCard,
		"a remark for one person pings nobody else": remarkForOnePerson,
		"files are uploaded":                        filesAreUploaded,

		"replies arrive in order as typed":     repliesArriveAsTyped,
		"a photo needs no caption":             photoNeedsNoCaption,
		"an edit is marked":                    editIsMarked,
		"a repeated event keeps its ID":        repeatKeepsItsID,
		"a direct message is a destination":    directMessagesWork,
		"a click gets a private notice":        clickGetsNotice,
		"a menu entry is a click":              menuEntryIsAClick,
		"a remark's button acts on its card":   remarkButtonActsOnCard,
		"a form brings text and files":         formBringsTextAndFiles,
		"a failed click is explained":          failedClickIsExplained,
		"a slow reply holds up no click":       slowReplyHoldsUpNoClick,
		"the slash command lists what is open": commandLists,

		"an abandoned post is uncertain":   abandonedPostIsUncertain,
		"lost access is broken till given": lostAccessIsBroken,
		"an unknown channel is broken":     unknownChannelIsBroken,
		"a sign-in page is not a file":     signInPageIsNoFile,

		"markup is shown as typed":        markupIsShownAsTyped,
		"no text is rejected or let live": noTextIsRejectedOrLive,

		"Markdown is drawn":                   markdownIsDrawn,
		"no Markdown is rejected or let live": noMarkdownIsRejectedOrLive,
		"code arrives exactly":                codeArrivesExactly,
		"a long diff is cut between lines":    longDiffIsCutBetweenLines,
		"an unframed card is a card":          unframedCardIsACard,
	} {
		run(name, test)
	}

	_, platform := start(t)
	for _, optional := range []struct {
		name  string
		needs func(channels.Platform) bool
		test  func(*fixture)
	}{
		{"a deleted card is lost and can be redone", offers[channels.Historian], deletedCardIsLost},
		{"cards are found by key", offers[channels.Historian], cardsAreFound},
		{"history goes on from its cursor", offers[channels.Historian], historyGoesOnFromCursor},
		{"a deleted reply is reported", offers[channels.Historian], deletedReplyIsReported},
		{"a click is answered by its card", offers[channels.Answerer], clickIsAnsweredByItsCard},
		{"replies get reactions", offers[channels.Reactor], repliesGetReactions},
		{"a mention of the bot is heard and answered", offers[channels.Teller], mentionIsHeardAndAnswered},
		{"a thumb is heard, and stays to be read", offers[channels.Reactor], thumbsAreHeard},
		{"changes name what people wrote in a gap", offers[channels.ChangeReader], changesNameWhatPeopleWrote},
		{"wiping leaves the card and people's words", offers[channels.Wiper], wipingLeavesTheCard},
		{"a form brings typed values", hasDialogs, formBringsTypedValues},
		{"a wrong value is named", hasDialogs, wrongValueIsNamed},
	} {
		if optional.needs(platform) {
			run(optional.name, optional.test)
		}
	}
	for _, row := range failures() {
		if row.needs == nil || row.needs(platform) {
			run(row.name, row.test)
		}
	}
}
