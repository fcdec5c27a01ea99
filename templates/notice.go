package templates

import (
	"strings"

	"messrelay/mess"
)

// Notice is a piece that speaks to the one person who acted. Its template is
// named "notice." and this.
type Notice string

// What an action did.
const (
	Claimed        Notice = "claimed"
	Completed      Notice = "completed"
	Asked          Notice = "asked"
	Declined       Notice = "declined"
	LeftOpen       Notice = "left_open" // They declined, and others have yet to.
	Released       Notice = "released"
	Failed         Notice = "failed"
	GoAheadAsked   Notice = "goahead_asked"
	PassedOn       Notice = "passed_on"
	AlreadyYours   Notice = "already_yours"
	OfferDone      Notice = "offer_done"
	Noted          Notice = "noted" // The click is stored, and waits its turn. The thread may be zero.
	FilesOnTheWay  Notice = "files_on_the_way"
	UnknownCommand Notice = "unknown_command" // Detail.Text is the command.
)

// What became of a form's values. Detail.Fields has a line for each field at fault.
const (
	NextStep      Notice = "next_step"
	WrongValues   Notice = "wrong_values"
	MissingValues Notice = "missing_values"
)

// What became of a vote on a request that asks for approvals.
const (
	Voted             Notice = "voted"
	NotCounted        Notice = "not_counted" // They may be someone who has approved already.
	AlreadyVoted      Notice = "already_voted"
	ReadAgain         Notice = "read_again" // The agent has added to it since they read it.
	Rejected          Notice = "rejected"
	Withdrew          Notice = "withdrew"
	NothingToWithdraw Notice = "nothing_to_withdraw"
	HowToVote         Notice = "how_to_vote"
)

// What the relay says when time passes.
const (
	Reminder   Notice = "reminder"
	Nudge      Notice = "nudge"
	WentSilent Notice = "went_silent" // Why a claim was released.
)

// Why an action was refused.
const (
	LostClaim      Notice = "lost_claim" // It was taken, but a file shows an earlier claim.
	ClaimedByOther Notice = "held_by_other"
	AlreadyFinal   Notice = "already_final"
	NotClaimed     Notice = "not_held"
	Unconfirmed    Notice = "unconfirmed"
	NotAllowed     Notice = "not_allowed" // The thread may be zero.
	StaleCard      Notice = "stale_card"  // The thread may be zero.
	ForOthers      Notice = "for_others"  // The request's to does not name them.
	NeedsText      Notice = "needs_text"  // Detail.Text is the command.
	NeedsFile      Notice = "needs_file"  // Done, while a photo that was asked for is missing.
	BadDuration    Notice = "bad_duration"
	Unreadable     Notice = "unreadable"     // A reply in which the bot sees no text or file: say to use Answer.
	PartUnread     Notice = "part_unread"    // Detail.Text names what could not be read, such as "a canvas".
	NoSuchOption   Notice = "no_such_option" // List the options with their numbers, from 1.
	ThreadFull     Notice = "thread_full"
)

// What admins are told of a request that is held for approval.
const (
	NeedsApproval    Notice = "needs_approval"
	Approved         Notice = "approved"        // Detail.Text is who approved it.
	ApprovedSoFar    Notice = "approved_so_far" // Detail.Text is who has, and the tenant wants more.
	Refused          Notice = "refused"
	NoApprovalNeeded Notice = "no_approval_needed"
)

// What admins are told of an agent's later message that is held. Detail.Text is its number.
const (
	MessageHeld    Notice = "message_held"
	MessageRefused Notice = "message_refused"
	MessageGone    Notice = "message_gone"
	WhichMessage   Notice = "which_message"
)

// What someone is told whose message reached no request. The thread is zero.
const (
	WhereToAnswer Notice = "where_to_answer" // They addressed the bot outside any card's thread.
	UnknownCard   Notice = "unknown_card"    // They replied under a card that the relay does not know.
)

// What is said about prompts. The thread is zero for the last three.
const (
	Allowed       Notice = "allowed"
	Denied        Notice = "denied"
	NotYourPrompt Notice = "not_your_prompt"
	WordsOnly     Notice = "words_only"
	NotForPrompts Notice = "not_for_prompts"
	Away          Notice = "away"
	Back          Notice = "back"
	Linked        Notice = "linked"
)

// What the set-up command did. The thread is zero, as in the next two groups. Detail.Text
// is the channel's name.
const (
	SetupDone    Notice = "setup_done"
	SetupAdded   Notice = "setup_added"
	SetupAlready Notice = "setup_already"
)

// Why it did nothing. Detail.Text is the command to type, unless something else is said.
const (
	SetupBegin        Notice = "setup_begin"
	SetupBeginInvited Notice = "setup_begin_invited"
	SetupNeedsAdmin   Notice = "setup_needs_admin"
	SetupNeedsInvite  Notice = "setup_needs_invite"
	SetupInServer     Notice = "setup_in_server"
	SetupClosed       Notice = "setup_closed"
	SetupByOperator   Notice = "setup_by_operator"
	SetupFull         Notice = "setup_full"
	SetupTooFast      Notice = "setup_too_fast"
	SetupCannotWork   Notice = "setup_cannot_work" // Detail.Text is the cause and the fix.
	SetupRefused      Notice = "setup_refused"     // The same.
)

// What goes with a link that signs someone in.
const (
	LinkReady     Notice = "link_ready"
	LinkToConsole Notice = "link_to_console"
	LinkToInbox   Notice = "link_to_inbox"
	LinkIsYours   Notice = "link_is_yours"
	LinkMCP       Notice = "link_mcp"      // Detail.Text is the address.
	SetupWarning  Notice = "setup_warning" // Detail.Text is what will not work in the channel.
	// InPrivate is a channels.Mishap. A link to the bot follows it.
	InPrivate Notice = "in_private"
)

// Erased stands for words that were erased. The thread may be zero.
const Erased Notice = "erased"

// What an adapter says by itself, as a channels.Mishap. The thread is zero.
const (
	TryAgain  Notice = "try_again"
	TooSlow   Notice = "too_slow"
	Reinstall Notice = "reinstall"
)

// What became of a file. Detail.Text is its name, and Detail.Limit the limit in words.
const (
	FileTooBig   Notice = "file_too_big"
	FileFailed   Notice = "file_failed"
	TooManyFiles Notice = "too_many_files"
	StorageFull  Notice = "storage_full"
	// FileNotShown is for everyone: the platform would not take the file.
	FileNotShown Notice = "file_not_shown"
	// RestInFile is for everyone: a long text follows as a file.
	RestInFile Notice = "rest_in_file"
	// RestLeftOut stands for it where no file can be sent.
	RestLeftOut Notice = "rest_left_out"
)

// Detail is what a Notice needs beside its thread.
type Detail struct {
	Text   string
	Limit  string
	Fields string
	// PassedOn is set on a refusal if the person's words reached the agent anyway.
	PassedOn bool
}

// Said returns a message's words, or for an erased one the marker in this set's language.
func (s *Set) Said(words string) string {
	if words == mess.ErasedMarker {
		return s.text("notice."+string(Erased), &data{})
	}
	return words
}

// Notice tells a person what their action did, or why it was refused.
func (s *Set) Notice(n Notice, t mess.Thread, detail Detail) string {
	d := s.data(t)
	d.Detail = detail
	text := s.text("notice."+string(n), d)
	if detail.PassedOn {
		gap := " "
		if strings.Contains(text, "\n") { // It would read as part of a list's last entry.
			gap = "\n"
		}
		text = strings.TrimSpace(text + gap + s.text("passed_on_anyway", d))
	}
	return text
}
