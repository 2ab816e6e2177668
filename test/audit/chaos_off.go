//go:build !chaos

package audit

const chaos = false
