package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/mensajero/mensajero/internal/api"
	"github.com/mensajero/mensajero/internal/loopback"
)

var (
	keyName = regexp.MustCompile(`^[A-Za-z0-9._@-]{1,64}$`)
	// keySecret is what survives both an Authorization header and a list separated by spaces.
	keySecret = regexp.MustCompile(`^[!-~]+$`)
)

const secretRule = "a secret must be printable ASCII without spaces"

func (c *config) readKeys() error {
	if c.AdminKey != "" && !keySecret.MatchString(c.AdminKey) {
		return errors.New("--admin-key: " + secretRule)
	}
	taken := map[string]bool{c.AdminKey: true}
	for i, pair := range c.APIKey {
		flag := nth("--api-key", i, len(c.APIKey))
		name, secret, _ := strings.Cut(pair, ":")
		switch {
		case name == "" || secret == "":
			return fmt.Errorf("%s: must be written name:secret", flag)
		case !keyName.MatchString(name):
			return fmt.Errorf("%s: a name must be up to 64 letters, digits and . _ @ -", flag)
		case !keySecret.MatchString(secret):
			return fmt.Errorf("%s: %s", flag, secretRule)
		case taken[secret]:
			return fmt.Errorf("%s: another key has the same secret; give each its own", flag)
		}
		taken[secret] = true
		c.keys = append(c.keys, api.Key{Name: name, Secret: secret})
	}
	if c.NoAuth && c.hasKeys() {
		return errors.New("--no-auth: cannot be used with --api-key or --admin-key; choose keys or none")
	}
	if len(c.keys) > 0 && c.AdminKey == "" {
		c.warnings = append(c.warnings, "monitoring, pause and resume are closed: there are API keys but no --admin-key")
	}
	return nil
}

func (c *config) hasKeys() bool { return len(c.keys) > 0 || c.AdminKey != "" }

// readAddress keeps the defaults, which suit a laptop, from making an open relay or a server that
// swallows real mail.
func (c *config) readAddress() (err error) {
	if c.address, err = parseListenAddress(c.Listen); err != nil || loopback.Is(c.address.host) {
		return err
	}
	var needs []string
	if !c.hasKeys() && !c.NoAuth {
		needs = append(needs, "--api-key or --admin-key (or --no-auth behind your own gateway)")
	}
	if len(c.SMTPURL) == 0 {
		needs = append(needs, "--smtp-url (inbox: if mail should only be captured)")
	}
	if len(needs) > 0 {
		return fmt.Errorf("--listen: other machines can reach %s, so it needs %s", c.Listen, strings.Join(needs, ", and "))
	}
	return nil
}
