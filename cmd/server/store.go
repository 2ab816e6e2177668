package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mensajero/mensajero/internal/store"
	"github.com/mensajero/mensajero/internal/store/mongodb"
	"github.com/mensajero/mensajero/internal/store/sqlite"
)

// formatProbeTimeout is how long a MongoDB that is down delays the start.
const formatProbeTimeout = time.Second

// openStore fails only for what waiting cannot mend. A store that is down is opened all the same.
func openStore(c *config) (store.Store, error) {
	if c.MongoURI == "" {
		db, err := sqlite.Open(c.DataDir)
		if err != nil {
			return nil, err
		}
		return db, nil
	}

	db, err := mongodb.Open(c.MongoURI)
	if err != nil {
		return nil, fmt.Errorf("--mongo-uri: %w", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), formatProbeTimeout)
	defer cancel()
	if _, err := db.Check(ctx); errors.Is(err, store.ErrNewerFormat) {
		_ = db.Close(ctx)
		return nil, fmt.Errorf("--mongo-uri: %w", store.ErrNewerFormat)
	}
	return db, nil
}
