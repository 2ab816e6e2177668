// Command server is Mensajero: it takes messages over HTTP, stores them and sends them through an
// SMTP relay.
//
// This package reads the settings, wires the others together and answers signals. It knows nothing
// of what happens to a message.
package main

import (
	"fmt"
	"os"
)

// The exit statuses other than success.
const (
	exitFailure    = 1
	exitBadSetting = 2
)

func main() {
	env := newEnvironment(os.Environ())
	cli, command, err := parse(os.Args[1:], env)
	if err != nil {
		exit(exitBadSetting, env.explain(err))
	}

	switch command {
	case "version":
		fmt.Println(versionLine())
	case "health":
		err = health(cli.Listen, cli.TLSCert != "", os.Stdout)
	default:
		cfg, badSetting := newConfig(&cli.settings, env.strays)
		switch {
		case command == "check" && badSetting != nil:
			err = badSetting // Finding that is the command's job.
		case command == "check":
			err = check(cfg, cli.Check.To, os.Stdout)
		case badSetting != nil:
			exit(exitBadSetting, env.explain(badSetting))
		default:
			err = serve(cfg, os.Stdout, os.Stderr)
		}
	}
	if err != nil {
		exit(exitFailure, env.explain(err))
	}
}

func exit(status int, sentence string) {
	fmt.Fprintln(os.Stderr, "mensajero:", sentence)
	os.Exit(status)
}
