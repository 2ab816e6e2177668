package mongodb

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mensajero/mensajero/internal/store/storetest"
	"github.com/mensajero/mensajero/test/harness"
)

func TestTheURINamesTheDatabase(t *testing.T) {
	for uri, want := range map[string]string{
		"mongodb://127.0.0.1":                                     "mensajero",
		"mongodb://127.0.0.1/?authSource=admin":                   "mensajero",
		"mongodb://u:p%2Fq@127.0.0.1:1,[::1]:2/mail?replicaSet=a": "mail",
		"mongodb+srv://u:p@db.example.com/mail?srvMaxHosts=2":     "mail", // and no look-up
	} {
		got, err := parseAddress(uri)
		harness.Must(t, err)
		storetest.WantEqual(t, "the database of "+uri, got.database, want)
	}
}

func TestABadURIIsNotEchoed(t *testing.T) {
	for uri, want := range map[string]string{
		"hunter2":                                                  "not valid",
		"postgres://u:hunter2@127.0.0.1/mail":                      "not valid",
		"mongodb://u:hunter2/x@127.0.0.1/mail":                     "percent-encode",
		"mongodb://u:hunter2%zz@127.0.0.1/mail":                    "percent-encode",
		"mongodb+srv://u:hunter2:x@db.example.com":                 "percent-encode",
		"mongodb://u:hunter2":                                      "not valid",
		"mongodb://127.0.0.1/?maxPoolSize=hunter2":                 "options",
		"mongodb://u:hunter2@127.0.0.1/a.hunter2":                  "database's name",
		"mongodb://u:hunter2@127.0.0.1/?tlsCAFile=/absent/hunter2": "files",
	} {
		_, err := Open(uri)
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, "hunter2") {
			t.Errorf("%s gave the error %q, want one with %q and no secret", uri, text, want)
		}
	}
}
