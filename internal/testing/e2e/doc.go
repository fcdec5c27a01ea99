// Package e2e tests the built binary from outside: agents speak MCP to it through
// the official Go client, and people use it in the simulated chats.
//
// Tests are in a file for each subject. What they are made of has a file each too:
//
//	world_test.go     one user's machine and its daemon; start with newWorld
//	command_test.go   running a command there; terminal_test.go runs one at a terminal
//	files_test.go     the files there, and sample attachments
//	agent_test.go     an MCP client
//	room_test.go      a world with a chat; start with onEachPlatform
//	talk_test.go      the steps of a conversation about one request
//	hub_test.go       a daemon that serves other machines; start with newHub
//	fleet_test.go     replicas on PostgreSQL; start with newFleet
//	coder_test.go     a coding agent's hooks; realhost_test.go runs the real hosts
//	phone_test.go     a browser
package e2e
