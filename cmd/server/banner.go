package main

import (
	"encoding/json"
	"fmt"
	"strings"
)

// banner tells a person where the server is, where mail goes and how to send some.
func banner(c *config, address listenAddress) string {
	https := c.tls != nil
	local := address.local().url(https)
	invitation := "Send a message"
	if !c.capturesAll() {
		invitation += ", with addresses of your own"
	}
	if c.hasKeys() {
		invitation += " (KEY is one of your secrets)"
	}
	return fmt.Sprintf(`Mensajero %s is listening on %s

  Console  %s/
  Mail     %s

%s:

  %s

`, release(), address.url(https), local, c.destination(), invitation, curlLine(c, local))
}

// destination says where mail goes.
func (c *config) destination() string {
	if c.capturesAll() {
		return "captured in " + c.inboxDir() + ", not delivered; set --smtp-url to deliver it"
	}
	names := c.relayNames()
	for i, relay := range c.relays {
		if relay.IsInbox() {
			names[i] = c.inboxDir() + " (captured, not delivered)"
		}
	}
	return "sent to " + strings.Join(names, ", or failing that ")
}

// curlLine is a request that these settings accept, for a POSIX shell.
func curlLine(c *config, base string) string {
	example := struct {
		From    string `json:"from,omitempty"`
		To      string `json:"to"`
		Subject string `json:"subject"`
		Text    string `json:"text"`
	}{To: exampleAddress("ana", c.AllowTo, "example.org"), Subject: "Hello", Text: "It works."}
	if c.DefaultFrom == "" {
		example.From = exampleAddress("hello", c.AllowFrom, "example.com")
	}
	body, _ := json.Marshal(example) // Strings always encode.

	options := ""
	if c.tls != nil {
		// The certificate is for the public name, not this address.
		options += " --insecure"
	}
	if c.hasKeys() {
		options += ` -H "Authorization: Bearer $KEY"`
	}
	return fmt.Sprintf("curl%s '%s/v1/messages?wait=10s' -d '%s'", options, base, body)
}

func exampleAddress(name string, allowed []string, otherwise string) string {
	if len(allowed) == 0 {
		return name + "@" + otherwise
	}
	return name + "@" + strings.TrimPrefix(allowed[0], "@")
}
