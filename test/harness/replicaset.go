package harness

import (
	"errors"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
)

const replicaSetName = "rs0"

// ReplicaSet is a MongoDB replica set that holds an election within seconds of losing its primary.
type ReplicaSet struct {
	Members []*Mongod
	t       TB
}

var sharedReplicaSet once[*ReplicaSet]

// ReplicaSetURI is MongoURI for a replica set of three members.
func ReplicaSetURI(t TB) string {
	t.Helper()
	Program(t, "mongod")
	return sharedReplicaSet.get(t, func(t TB) *ReplicaSet { return StartReplicaSet(t, 3) }).NewURI()
}

// StartReplicaSet starts that many members, each with the flags, and waits for a primary.
func StartReplicaSet(t TB, size int, flags ...string) *ReplicaSet {
	t.Helper()
	set := &ReplicaSet{t: t}
	flags = slices.Concat(flags, []string{"--replSet", replicaSetName, "--oplogSize", "256"})
	for range size {
		set.Members = append(set.Members, launchMongod(t, flags))
	}
	var members []bson.M
	for i, member := range set.Members {
		member.AwaitListening(member.Address)
		members = append(members, bson.M{"_id": i, "host": member.Address})
	}
	_, err := set.Members[0].Admin(bson.D{{Key: "replSetInitiate", Value: bson.M{
		"_id":      replicaSetName,
		"members":  members,
		"settings": bson.M{"electionTimeoutMillis": 4000, "heartbeatIntervalMillis": 500},
	}}})
	Must(t, err)
	set.Primary()
	return set
}

// NewURI names a database that nothing has used.
func (s *ReplicaSet) NewURI() string {
	var hosts []string
	for _, member := range s.Members {
		hosts = append(hosts, member.Address)
	}
	return "mongodb://" + strings.Join(hosts, ",") + "/" + newDatabase() + "?replicaSet=" + replicaSetName
}

// Primary waits until a member takes writes, and returns it. No member may be frozen.
func (s *ReplicaSet) Primary() (primary *Mongod) {
	s.t.Helper()
	Eventually(s.t, "a primary", func() error {
		i := slices.IndexFunc(s.Members, (*Mongod).isPrimary)
		if i < 0 {
			return errors.New("no member takes writes")
		}
		primary = s.Members[i]
		return nil
	})
	return primary
}

func (m *Mongod) isPrimary() bool {
	if !m.Running() {
		return false
	}
	hello, err := m.Admin(bson.D{{Key: "hello", Value: 1}})
	return err == nil && hello.Lookup("isWritablePrimary").Boolean()
}
