package testbed

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Alertmanager starts a real one on loopback, with no cluster and nobody to notify, and returns its URL.
func Alertmanager(t testing.TB) string {
	t.Helper()
	program, err := exec.LookPath("alertmanager")
	if err != nil {
		program = Program(t, "prometheus-alertmanager") // Debian's name
	}
	h := monitorHome(t, map[string]string{"config.yml": "route: {receiver: nobody}\nreceivers: [{name: nobody}]\n"})
	return h.serveMonitor(t, program, "--storage.path=data", "--cluster.listen-address=")
}

// Monitoring is what a Prometheus starts with. It scrapes nothing.
type Monitoring struct {
	// Samples is its history, as lines of OpenMetrics with times.
	Samples string
	// Rules is a YAML list of alerting rules, whose alerts go to the Alertmanager at a URL.
	Rules, Alertmanager string
}

// Prometheus starts a real one on loopback, and returns its URL.
func Prometheus(t testing.TB, m Monitoring) string {
	t.Helper()
	program, config := Program(t, "prometheus"), "global: {evaluation_interval: 200ms}\n"
	if m.Rules != "" {
		config += fmt.Sprintf("rule_files: [rules.yml]\nalerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}\n", strings.TrimPrefix(m.Alertmanager, "http://"))
	}
	h := monitorHome(t, map[string]string{"config.yml": config, "rules.yml": "groups: [{name: test, rules: " + m.Rules + "}]", "samples": m.Samples + "# EOF\n"})
	if m.Samples != "" {
		_, err := output(h.command(Program(t, "promtool"), "tsdb", "create-blocks-from", "openmetrics", "samples", "data"))
		must(t, err)
	}
	return h.serveMonitor(t, program, "--storage.tsdb.path=data", "--rules.alert.resend-delay=200ms")
}

func monitorHome(t testing.TB, files map[string]string) *home {
	h, err := newHome("/bin/sh", "-c", `[ ! -e pid ] || kill -9 "$(cat pid)"`)
	must(t, err)
	t.Cleanup(func() { must(t, h.remove()) })
	for name, text := range files {
		path := filepath.Join(h.dir, name)
		must(t, errors.Join(os.WriteFile(path, []byte(text), 0o600), handOver(path)))
	}
	return h
}

// serveMonitor relies on the flags and the readiness path that both servers have.
func (h *home) serveMonitor(t testing.TB, program string, flags ...string) string {
	t.Helper()
	host := fmt.Sprint("127.0.0.1:", FreePort(t))
	var log strings.Builder
	server := h.command(program, append(flags, "--config.file=config.yml", "--web.listen-address="+host, "--web.external-url=http://"+host)...)
	server.Stderr = &log
	must(t, server.Start())
	pid, ended := filepath.Join(h.dir, "pid"), make(chan struct{})
	go func() {
		_ = server.Wait() // it ends by being killed
		close(ended)
	}()
	t.Cleanup(func() {
		_, _ = server.Process.Kill(), os.Remove(pid)
		<-ended
	})
	must(t, errors.Join(os.WriteFile(pid, []byte(strconv.Itoa(server.Process.Pid)), 0o600), handOver(pid)))
	for patience := time.After(time.Minute); ; {
		if response, err := http.Get("http://" + host + "/-/ready"); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return "http://" + host
		}
		select {
		case <-ended:
			t.Fatalf("%s ended:\n%s", program, &log)
		case <-patience:
			t.Fatalf("%s didn't become ready", program)
		case <-time.After(10 * time.Millisecond):
		}
	}
}
