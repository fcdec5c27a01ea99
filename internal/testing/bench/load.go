package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"messrelay/config"
	"messrelay/internal/api"
	"messrelay/internal/testing/sim"
	"messrelay/relay/ops"
	"messrelay/relay/requests"
	"messrelay/store"
)

const clients = 64

// send makes a request over REST, under a key as `mess-relay mcp` does.
func send(ctx context.Context, client *api.Client) (ref string, err error) {
	text, err := json.Marshal([]arguments{{"request": newRequest()}})
	if err != nil {
		return "", err
	}
	receipt, err := ops.Send.Call(ctx, client, requests.Sending{Text: string(text), Key: rand.Text()})
	if err != nil {
		return "", err
	}
	if len(receipt.Threads) != 1 || receipt.Threads[0].Effect != requests.Created {
		return "", errors.New("a request made no thread")
	}
	return string(receipt.Threads[0].Thread.Ref), nil
}

// flood has each client make one request after another. stop returns their refs.
func (s *site) flood(tenant store.Tenant) (stop func() []string) {
	running, end := context.WithCancel(s.ctx)
	var group errgroup.Group
	refs := make([][]string, clients)
	for i := range refs {
		client := s.client(tenant)
		group.Go(func() error {
			for running.Err() == nil {
				ref, err := send(s.ctx, client)
				if err != nil {
					return err
				}
				refs[i] = append(refs[i], ref)
			}
			return nil
		})
	}
	return func() []string {
		end()
		check(group.Wait())
		return slices.Concat(refs...)
	}
}

// measureThroughput gives the median of three bursts.
func measureThroughput(sites []*site) {
	rates, lags := make([][]float64, len(sites)), make([][]float64, len(sites))
	for range 3 {
		for i, s := range sites {
			rate, lag := s.burst()
			rates[i], lags[i] = append(rates[i], rate), append(lags[i], milliseconds(lag))
		}
	}
	for i, s := range sites {
		s.record(throughput, slices.Sorted(slices.Values(rates[i]))[1])
		s.record(lagAfterBurst, slices.Sorted(slices.Values(lags[i]))[1])
	}
}

func (s *site) burst() (perSecond float64, folderLag time.Duration) {
	began, stop := time.Now(), s.flood(config.DefaultTenant)
	time.Sleep(2 * time.Second)
	refs := stop()
	ended := time.Now()
	if slices.Sort(refs); len(slices.Compact(slices.Clone(refs))) != len(refs) {
		s.Fatal("two requests were given one ref")
	}
	folderLag = s.awaitFiles(refs...).Sub(ended)
	s.awaitCards()
	return float64(len(refs)) / ended.Sub(began).Seconds(), folderLag
}

// measureIdle looks a second after one request.
func (s *site) measureIdle() {
	a := s.agent()
	ref, _ := a.ask(s.scope)
	s.until("Slack has the card", func() bool { return s.slack.Connected() && len(s.slack.posted()) == 1 })
	s.awaitFiles(ref)
	time.Sleep(time.Second)
	s.record.memory(s.daemon().PID, idleMemory, idleOwn)
	s.record.memory(a.cmd.Process.Pid, agentMemory, agentOwn)
}

// measureCrowd gives each tenant ten requests, with a wait on each.
func (s *site) measureCrowd() {
	const tenants, each = 1000, 10
	s.configure(tenants)
	s.start()
	type open struct {
		client *api.Client
		ref    string
	}
	threads := make([]open, tenants*each)
	var asking errgroup.Group
	asking.SetLimit(clients)
	for i := range tenants {
		client := s.client(otherTenant(i))
		asking.Go(func() (err error) {
			defer client.Close()
			for j := i * each; j < (i+1)*each && err == nil; j++ {
				threads[j].client = client
				threads[j].ref, err = send(s.ctx, client)
			}
			return err
		})
	}
	check(asking.Wait())
	s.until("every card is posted", func() bool { return s.slack.Calls(sim.PostCard) > len(threads) })
	time.Sleep(time.Second)

	ctx, cancel := context.WithCancel(s.ctx)
	var waiting sync.WaitGroup
	defer waiting.Wait()
	defer cancel()
	for i, t := range threads {
		waiting.Go(func() {
			if _, err := ops.Wait.Call(ctx, t.client, requests.Wait{Ref: t.ref, Timeout: time.Hour}); ctx.Err() == nil {
				s.Errorf("a wait ended early: %v", err)
			}
		})
		if i%500 == 0 {
			s.awaitConnections(i) // All at once would overflow the listener's queue.
		}
	}
	s.awaitWaits(len(threads))
	s.record.memory(s.daemon().PID, crowdMemory, crowdOwn)
}
