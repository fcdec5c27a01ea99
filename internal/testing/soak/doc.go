// Package soak tries to make the built program lose or double something: with
// crashes and faulty chats, a full disk, a damaged store and input past every
// limit. Its tests are short runs and its benchmarks the long ones; docs/soak.md
// has the commands. They use Linux's signals, limits and /proc.
package soak
