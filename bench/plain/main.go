// Command plain is the benchmark's baseline: the service as it is usually
// written. For each message it makes one durable insert in MongoDB, answers,
// sends through a pool of go-mail clients with their defaults, and makes one
// update. It has no validation, retries or recovery, and is not for real use.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"net/http"
	"net/netip"
	"time"

	"github.com/google/uuid"
	"github.com/wneessen/go-mail"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
)

type record struct {
	ID          string `bson:"_id"`
	Status      string
	From        string
	To          []string
	Subject     string
	Text        string
	Attachments []struct {
		Filename string
		Content  []byte
	}
}

type service struct {
	records *mongo.Collection
	idle    chan *connection
}

type connection struct {
	client *mail.Client
	dialed bool
}

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "where to serve")
	uri := flag.String("mongo", "mongodb://127.0.0.1", "MongoDB's URI")
	connections := flag.Int("connections", 16, "size of the SMTP pool")
	var relay netip.AddrPort
	flag.TextVar(&relay, "relay", netip.MustParseAddrPort("127.0.0.1:2525"), "the relay's IP address and port")
	flag.Parse()

	// On a standalone server, this is the concern that waits for the disk; "majority" does not.
	durable := writeconcern.Journaled()
	database, err := mongo.Connect(options.Client().ApplyURI(*uri).SetWriteConcern(durable))
	if err != nil {
		log.Fatal(err)
	}
	s := service{records: database.Database("plain").Collection("messages"), idle: make(chan *connection, *connections)}
	for range *connections {
		client, err := mail.NewClient(relay.Addr().String(), mail.WithPort(int(relay.Port())), mail.WithTLSPolicy(mail.NoTLS))
		if err != nil {
			log.Fatal(err)
		}
		s.idle <- &connection{client: client}
	}

	http.HandleFunc("POST /v1/messages", s.accept)
	http.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if err := database.Ping(r.Context(), nil); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	server := http.Server{Addr: *listen, ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}

func (s service) accept(w http.ResponseWriter, request *http.Request) {
	var r record
	if err := json.NewDecoder(request.Body).Decode(&r); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.ID, r.Status = uuid.Must(uuid.NewV7()).String(), "queued"
	if _, err := s.records.InsertOne(request.Context(), r); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	go s.deliver(context.Background(), r)
	w.WriteHeader(http.StatusAccepted)
	_ = json.NewEncoder(w).Encode(map[string]string{"id": r.ID}) // A client that left does not undo the message.
}

func (s service) deliver(ctx context.Context, r record) {
	err := s.send(ctx, r)
	if err == nil {
		_, err = s.records.UpdateByID(ctx, r.ID, bson.M{"$set": bson.M{"status": "sent"}})
	}
	if err != nil {
		log.Printf("message %s: %v", r.ID, err)
	}
}

func (s service) send(ctx context.Context, r record) error {
	letter := mail.NewMsg()
	err := errors.Join(letter.From(r.From), letter.To(r.To...))
	letter.Subject(r.Subject)
	letter.SetBodyString(mail.TypeTextPlain, r.Text)
	for _, attachment := range r.Attachments {
		letter.AttachReadSeeker(attachment.Filename, bytes.NewReader(attachment.Content))
	}
	if err != nil {
		return err
	}

	conn := <-s.idle
	defer func() { s.idle <- conn }()
	if !conn.dialed {
		if err := conn.client.DialWithContext(ctx); err != nil {
			return err
		}
		conn.dialed = true
	}
	return conn.client.Send(letter)
}
