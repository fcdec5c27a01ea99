package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// The columns of other programs.
const (
	alertmanager = "Alertmanager"
	peer         = "Peer"
)

// alertmanagerConfig gives each alert a group of its own, and so a post.
const alertmanagerConfig = `
route: {receiver: slack, group_by: ["..."], group_wait: 0s}
receivers:
  - name: slack
    slack_configs:
      - api_url: %schat.postMessage
        channel: %s
        text: "{{ .CommonLabels.alertname }}"
        http_config: {authorization: {credentials: %s}}
`

// rival is a running Alertmanager.
type rival struct {
	pid      int
	timePost func() time.Duration
}

// startAlertmanager returns a second after its first post.
func startAlertmanager(s *scope) rival {
	program, err := exec.LookPath("prometheus-alertmanager")
	if err != nil {
		s.Fatal("it is not installed: apt-get install prometheus-alertmanager")
	}
	chat, dir := newSlack(s), s.TempDir()
	file := filepath.Join(dir, "alertmanager.yml")
	check(os.WriteFile(file, fmt.Appendf(nil, alertmanagerConfig, chat.APIURL(), chat.Channel(), chat.BotToken()), 0o600))
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	address := free.Addr().String()
	check(free.Close())

	cmd := exec.CommandContext(s.ctx, program, "--config.file="+file, "--storage.path="+dir, "--web.listen-address="+address, "--cluster.listen-address=")
	cmd.Env = []string{} // No proxy.
	check(cmd.Start())
	s.Cleanup(func() { _ = cmd.Wait() }) // The end of the scope has killed it.
	alert := func() error {
		request := newRequest()
		body := must(json.Marshal([]arguments{{"labels": arguments{"alertname": request["intent"]}}}))
		response, err := http.Post("http://"+address+"/api/v2/alerts", "application/json", bytes.NewReader(body))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if text, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
			return fmt.Errorf("an alert was refused: %s", text)
		}
		return nil
	}
	s.until("Alertmanager takes an alert", func() bool { return alert() == nil })
	s.until("its post comes", func() bool { return len(chat.posted()) == 1 })
	time.Sleep(time.Second)
	return rival{cmd.Process.Pid, func() time.Duration { return chat.timePost(s, func() { check(alert()) }) }}
}

// measurePeer takes the rows that need no chat, in an empty MESS_DIR.
func measurePeer(s *scope, p plan, record recorder) {
	home := s.TempDir()
	start := func() *agent {
		cmd := exec.Command("sh", "-c", "exec "+p.peer)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "MESS_DIR=" + filepath.Join(home, "mess")}
		return startAgent(s, cmd)
	}
	a := start()
	ref, _ := a.ask(s)
	if p.wants("memory") {
		time.Sleep(time.Second)
		record.memory(a.cmd.Process.Pid, agentMemory, agentOwn)
	}
	if p.wants("start") {
		record(warmStart, sample(10, func() time.Duration { return timeStart(s, start, ref) }).median())
	}
	open := 1
	if p.wants("request") {
		record(request, sample(200, func() time.Duration {
			open++
			_, took := timeRequest(s, a)
			return took
		}).median())
	}
	if p.wants("status") {
		for range openThreads - open {
			a.ask(s)
		}
		record(statusPage, sample(10, func() time.Duration { return timeStatus(s, a) }).median())
	}
}
