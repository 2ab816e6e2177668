//go:build !linux

package faults_test

import (
	"testing"

	"github.com/mensajero/mensajero/test/harness"
)

func TestDiskFull(t *testing.T) { harness.Skip(t, "filling a disk needs Linux") }
