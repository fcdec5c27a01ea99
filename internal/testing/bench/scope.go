package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

// waitLimit bounds any one wait, on a machine that may be busy.
const waitLimit = 5 * time.Minute

// scope is a part of the run that cleans up after itself, and can fail without
// ending the others. It is as much of a testing.TB as the simulators use.
type scope struct {
	testing.TB
	ctx      context.Context
	name     string
	cleanups []func()
	failed   atomic.Bool
}

// failure is the panic that ends a scope.
type failure struct{ error }

// check and must are for a scope's own goroutine. Others return their errors.
func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// within reports whether work and its cleanups went well.
func within(ctx context.Context, name string, work func(*scope)) bool {
	ctx, cancel := context.WithCancel(ctx)
	s := &scope{ctx: ctx, name: name}
	s.try(func() { check(ctx.Err()); work(s) })
	cancel()
	for _, cleanup := range slices.Backward(s.cleanups) {
		s.try(cleanup)
	}
	return !s.failed.Load()
}

func (s *scope) try(work func()) {
	defer func() {
		switch problem := recover().(type) {
		case nil:
		case failure:
			s.Errorf("%v", problem.error)
		default:
			panic(problem)
		}
	}()
	work()
}

func (s *scope) part(name string, work func(*scope)) {
	log.Print(name)
	if !within(s.ctx, name, work) {
		s.failed.Store(true)
	}
}

// until polls, for what another process gives no signal of.
func (s *scope) until(what string, holds func() bool) {
	for began := time.Now(); !holds(); time.Sleep(time.Millisecond + time.Since(began)/100) {
		check(s.ctx.Err())
		if time.Since(began) > waitLimit {
			s.Fatalf("gave up waiting until %s", what)
		}
	}
}

func receive[T any](s *scope, what string, from <-chan T) (value T) {
	select {
	case value = <-from:
	case <-s.ctx.Done():
		check(s.ctx.Err())
	case <-time.After(waitLimit):
		s.Fatalf("gave up waiting for %s", what)
	}
	return value
}

func (s *scope) Helper()                           {}
func (s *scope) Cleanup(cleanup func())            { s.cleanups = append(s.cleanups, cleanup) }
func (s *scope) Skip(args ...any)                  { s.Fatal(args...) }
func (s *scope) Fatal(args ...any)                 { s.Fatalf("%s", fmt.Sprint(args...)) }
func (s *scope) Fatalf(format string, args ...any) { check(fmt.Errorf(format, args...)) }

func (s *scope) Errorf(format string, args ...any) {
	s.failed.Store(true)
	log.Printf("%s failed: %s", s.name, fmt.Sprintf(format, args...))
}

func (s *scope) TempDir() string {
	dir := must(os.MkdirTemp("", "mess-bench"))
	s.Cleanup(func() { check(os.RemoveAll(dir)) })
	return dir
}
