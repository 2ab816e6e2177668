package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/mensajero/mensajero/test/harness"
)

// postfixClients is fewer than usualClients, as Postfix runs a process for each.
const postfixClients = 32

// postfixSettings make a relay that looks up no name and sends to one address.
// The rest, syncing each message to disk included, is as Postfix comes.
const postfixSettings = `compatibility_level = 3.6
queue_directory = %[1]s/queue
data_directory = %[1]s/data
maillog_file = /dev/stdout
myhostname = postfix.example.com
mydestination =
alias_maps =
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mynetworks = 127.0.0.0/8
smtpd_peername_lookup = no
smtp_dns_support_level = disabled
relayhost = [%[2]s]:%[3]s
smtp_destination_concurrency_limit = %[4]d
initial_destination_concurrency = %[4]d
in_flow_delay = 0
`

const postfixServices = `%s inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
flush unix n - n - 0 flush
proxymap unix - - n - - proxymap
smtp unix - - n - %d smtp
error unix - - n - - error
retry unix - - n - - error
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
`

func postfixLacks() string {
	if _, found := harness.LookPath("postfix"); !found {
		return "Postfix to be installed"
	}
	if os.Geteuid() != 0 {
		return "root"
	}
	return ""
}

// startPostfix runs a Postfix with a configuration and a queue of its own.
func startPostfix(t harness.TB, relay string) node {
	dir, address := t.TempDir(), harness.Address(t)
	host, port, err := net.SplitHostPort(relay)
	check(t, err)
	config := filepath.Join(dir, "config")
	check(t, os.Chmod(dir, 0o755)) // Its daemons are not root.
	check(t, os.Mkdir(config, 0o755))
	check(t, os.Mkdir(filepath.Join(dir, "queue"), 0o755))
	check(t, os.WriteFile(filepath.Join(config, "main.cf"), fmt.Appendf(nil, postfixSettings, dir, host, port, relayConnections), 0o644))
	check(t, os.WriteFile(filepath.Join(config, "master.cf"), fmt.Appendf(nil, postfixServices, address, relayConnections), 0o644))

	tool := func(name string, args ...string) string {
		result := harness.Run(t, harness.Command{Path: harness.Program(t, name), Args: append([]string{"-c", config}, args...)})
		if result.ExitCode != 0 {
			t.Fatalf("%s: %s%s", name, result.Stdout, result.Stderr)
		}
		return strings.TrimSpace(result.Stdout)
	}
	tool("postfix", "check") // makes the queue's folders
	master := filepath.Join(tool("postconf", "-h", "daemon_directory"), "master")
	process := harness.Start(t, harness.Command{Path: master, Args: []string{"-c", config, "-s"}})
	t.Cleanup(func() { process.Stop() }) // Told to stop, the master ends its daemons; killed, it could not.
	process.AwaitListening(address)
	return node{process, address}
}
