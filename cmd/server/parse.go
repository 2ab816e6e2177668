package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/mensajero/mensajero/internal/actors"
)

const description = `Mensajero takes messages over HTTP, stores them and sends them through your SMTP relay.

Each flag is also a variable: --smtp-url is MENSAJERO_SMTP_URL, with spaces between repeated values. For --api-key, --admin-key, --mongo-uri and --smtp-url, the same name ending in _FILE names a file that holds the value.`

// parse reads the arguments and then the environment, and names the command that they ask for.
func parse(args []string, env *environment) (*commandLine, string, error) {
	if len(args) > 0 && args[0] == "help" {
		args = slices.Concat(args[1:], []string{"--help"})
	}
	var cli commandLine
	ctx, err := newParser(&cli, env).Parse(args)
	if err != nil {
		return nil, "", withoutArguments(err, args)
	}
	return &cli, ctx.Command(), nil
}

func newParser(cli *commandLine, env *environment) *kong.Kong {
	return kong.Must(cli,
		kong.Name("mensajero"),
		kong.Description(description),
		kong.Vars{
			"version":       versionLine(),
			"max_in_flight": strconv.Itoa(actors.DefaultMaxInFlight),
			"validators":    strconv.Itoa(actors.DefaultValidators),
			"persisters":    strconv.Itoa(actors.DefaultPersisters),
		},
		kong.HelpOptions{Compact: true, FlagsLast: true, WrapUpperBound: 120},
		kong.ValueFormatter(helpWithDefault),
		kong.Resolvers(env),
		valueOf(parseText), valueOf(parseDuration), valueOf(parseCount), valueOf(parseByteSize), valueOf(parseLevel),
	)
}

// helpWithDefault adds the default to the help of a flag whose placeholder hides it.
func helpWithDefault(value *kong.Value) string {
	if !value.HasDefault || value.Tag.PlaceHolder == "" {
		return value.Help
	}
	return value.Help + " Default: " + value.Default + "."
}

var (
	unknownFlag = regexp.MustCompile(`^unknown flag --?[a-zA-Z0-9_-]*`)
	suggestion  = regexp.MustCompile(`, did you mean .*\?$`)
)

// withoutArguments rewords the errors in which kong repeats an argument, because one that is out of
// place may be a secret.
func withoutArguments(err error, args []string) error {
	text := err.Error()
	hint := suggestion.FindString(text)
	if hint == "" {
		hint = "; see mensajero --help"
	}
	if flag := unknownFlag.FindString(text); flag != "" {
		return errors.New(flag + hint)
	}
	if !strings.HasPrefix(text, "unexpected ") {
		return err
	}
	which := "an argument"
	if i := slices.Index(args, strings.TrimPrefix(strings.TrimSuffix(text, hint), "unexpected argument ")); i >= 0 {
		which = fmt.Sprintf("argument %d", i+1)
	}
	return fmt.Errorf("%s is neither a command nor a flag's value%s", which, hint)
}
