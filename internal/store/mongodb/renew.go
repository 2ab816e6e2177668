package mongodb

import (
	"context"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/mensajero/mensajero/internal/message"
	"github.com/mensajero/mensajero/internal/store"
)

// Renew implements store.Store.
func (s *Store) Renew(ctx context.Context, claims []store.Version, lease time.Duration) ([]store.Version, error) {
	return call(ctx, s, func(db *database) (lost []store.Version, err error) {
		if len(claims) == 0 {
			return nil, nil
		}
		if len(claims) >= minTogether && db.sessions.recorded() {
			err = db.transactBetweenOutcomes(ctx, func(ctx context.Context) (err error) {
				lost, err = db.renewTogether(ctx, claims, lease)
				return err
			})
			if err == nil {
				return lost, nil
			}
		}
		err = db.inSession(ctx, func(ctx context.Context) (err error) {
			lost, err = db.renewEach(ctx, claims, lease)
			return err
		})
		return lost, err
	})
}

func (db *database) extension(lease time.Duration) bson.M {
	return bson.M{"$set": bson.M{"claim.until": db.clock.now().Add(lease)}}
}

// renewTogether needs a transaction, whose commit makes durable what it read as well.
func (db *database) renewTogether(ctx context.Context, claims []store.Version, lease time.Duration) ([]store.Version, error) {
	renewed := 0
	for part := range slices.Chunk(claims, maxTogether) {
		versions := convert(part, func(v store.Version) bson.A { return bson.A{v.ID, v.Token} })
		result, err := db.messages.UpdateMany(ctx, bson.M{
			"_id": bson.M{"$in": convert(part, idOf)}, "claim": exists,
			"$expr": bson.M{"$in": bson.A{bson.A{"$_id", "$token"}, bson.M{"$literal": versions}}},
		}, db.extension(lease), options.UpdateMany().SetHint(byID))
		if err != nil {
			return nil, err
		}
		renewed += int(result.MatchedCount)
	}
	if renewed == len(claims) {
		return nil, nil
	}
	return lostAmong(ctx, db.messages, claims)
}

// renewEach extends each claim in a statement of its own, which the driver can retry.
func (db *database) renewEach(ctx context.Context, claims []store.Version, lease time.Duration) ([]store.Version, error) {
	extend := db.extension(lease)
	result, err := db.messages.BulkWrite(ctx, convert(claims, func(v store.Version) mongo.WriteModel {
		held := append(sameVersion(v), bson.E{Key: "claim", Value: exists})
		return mongo.NewUpdateOneModel().SetFilter(held).SetUpdate(extend)
	}), unordered)
	if err != nil || int(result.MatchedCount) == len(claims) {
		return nil, err
	}
	return lostAmong(ctx, db.durable, claims)
}

// lostAmong finds the claims that a renewal missed. MongoDB tells how many, and not which.
func lostAmong(ctx context.Context, messages *mongo.Collection, claims []store.Version) (lost []store.Version, err error) {
	heads, err := headsByID(ctx, messages, convert(claims, idOf))
	for _, claim := range claims {
		if h := heads[claim.ID]; h.Status != message.Sending || h.Token != claim.Token {
			lost = append(lost, claim)
		}
	}
	return lost, err
}
