package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/alecthomas/kong"
)

const (
	variablePrefix = "MENSAJERO_"
	fileSuffix     = "_FILE"
)

// environment is the kong.Resolver that fills in, from MENSAJERO_ variables, the flags that the
// command line leaves out. An empty variable counts as unset.
type environment struct {
	values map[string]string
	// origins maps each flag that a variable set to that variable.
	origins map[string]string
	// strays has a warning for each variable that is no setting.
	strays []string
}

func newEnvironment(pairs []string) *environment {
	env := &environment{values: map[string]string{}, origins: map[string]string{}}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if value = strings.TrimSpace(value); value != "" && strings.HasPrefix(name, variablePrefix) {
			env.values[name] = value
		}
	}
	return env
}

// variablesOf lists the variables that can set a flag.
func variablesOf(flag *kong.Flag) []string {
	name := variablePrefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
	switch {
	case flag.Name == "help", flag.Name == "version":
		return nil
	case flag.Tag.Has("secret"):
		return []string{name, name + fileSuffix}
	default:
		return []string{name}
	}
}

// Resolve returns a flag's value, or nil if no variable sets it.
func (e *environment) Resolve(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	set := slices.DeleteFunc(variablesOf(flag), func(name string) bool { return e.values[name] == "" })
	if len(set) == 0 {
		return nil, nil // This is how a resolver tells kong that it has no value.
	}
	if len(set) > 1 {
		return nil, fmt.Errorf("%s are both set; keep one", strings.Join(set, " and "))
	}
	name := set[0]
	e.origins["--"+flag.Name] = name

	value := e.values[name]
	if strings.HasSuffix(name, fileSuffix) {
		var err error
		if value, err = readSecret(value); err != nil {
			return nil, err
		}
	}
	if !flag.IsSlice() {
		return value, nil
	}
	var items []any // The one type that kong takes as several values.
	for item := range strings.FieldsSeq(value) {
		items = append(items, item)
	}
	return items, nil
}

// readSecret leaves the path out of its errors: it may be the secret itself, in the wrong variable.
func readSecret(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("cannot read the file: %w", rootCause(err))
	}
	const byteOrderMark = "\ufeff"
	secret := strings.TrimSpace(strings.TrimPrefix(string(data), byteOrderMark))
	if secret == "" {
		return "", errors.New("the file is empty")
	}
	return secret, nil
}

// Validate notes the variables that are no setting. They do not stop the start, because Kubernetes
// makes such variables for any service called mensajero.
func (e *environment) Validate(app *kong.Application) error {
	var known []string
	for _, node := range append(app.Leaves(false), app.Node) {
		for _, flag := range node.Flags {
			known = append(known, variablesOf(flag)...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.values)) {
		if slices.Contains(known, name) {
			continue
		}
		distance := func(to string) int { return levenshtein.ComputeDistance(name, to) }
		nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
		warning := name + " is not a setting and is ignored"
		if distance(nearest) <= 2 {
			warning += "; did you mean " + nearest + "?"
		}
		e.strays = append(e.strays, warning)
	}
	return nil
}

// explain words an error. If it starts with a flag that a variable set, it names the variable too.
func (e *environment) explain(err error) string {
	text := err.Error()
	for flag, variable := range e.origins {
		if rest, ok := strings.CutPrefix(text, flag); ok && strings.IndexAny(rest, ": ") == 0 {
			return flag + " (from " + variable + ")" + rest
		}
	}
	return text
}

// rootCause strips from an error of the operating system the operation and its operands.
func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
