package mongodb

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"

	"github.com/mensajero/mensajero/internal/store"
)

const (
	defaultDatabase = "mensajero"
	// selectionTimeout is how long a call waits for a primary, unless the URI says otherwise.
	selectionTimeout = 5 * time.Second
)

// address is a URI that parses, and the database that it names.
type address struct{ uri, database string }

func parseAddress(uri string) (address, error) {
	// The driver looks up an SRV name while it parses, so that form's options wait for connect.
	offline := uri
	if rest, srv := strings.CutPrefix(uri, "mongodb+srv://"); srv {
		rest, _, _ = strings.Cut(rest, "?")
		offline = "mongodb://" + rest
	}
	if err := options.Client().ApplyURI(offline).Validate(); err != nil {
		return address{}, badURI(err)
	}
	parsed, err := connstring.Parse(offline)
	if err != nil {
		return address{}, badURI(err)
	}
	if strings.ContainsAny(parsed.Database, "/\\. \"$\x00") || len(parsed.Database) > 63 {
		return address{}, errors.New(`the MongoDB URI's path must be a database's name: under 64 bytes, without a space or any of / \ . " $`)
	}
	return address{uri: uri, database: cmp.Or(parsed.Database, defaultDatabase)}, nil
}

// badURI replaces the driver's error, which can quote the URI.
func badURI(err error) error {
	reason := "the MongoDB URI is not valid: write it as mongodb://user:password@host:27017/database?option=value, " +
		"check its options, and percent-encode any of : / ? # @ % in the password"
	if _, file := errors.AsType[*fs.PathError](err); file {
		reason = "a certificate or key file that the MongoDB URI names cannot be read"
	} else if unreachable := whyUnreachable(err); unreachable != "" {
		return &store.Failure{Reason: unreachable}
	}
	return &store.Failure{Refused: true, Reason: reason}
}

// connect makes a client. The URI cannot weaken durability or send reads to a secondary.
func (a address) connect(ctx context.Context) (*database, error) {
	// The driver's SRV look-up takes no context; the resolver's own time-outs end this goroutine.
	parsed := make(chan *options.ClientOptions, 1)
	go func() {
		parsed <- options.Client().SetAppName("mensajero").SetServerSelectionTimeout(selectionTimeout).ApplyURI(a.uri)
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case settings := <-parsed:
		client, err := mongo.Connect(settings.
			SetWriteConcern(&writeconcern.WriteConcern{W: writeconcern.WCMajority, Journal: new(true)}).
			SetReadConcern(readconcern.Local()).
			SetReadPreference(readpref.Primary()))
		if err != nil {
			return nil, badURI(err)
		}
		return newDatabase(client, a.database), nil
	}
}
