package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is stamped into releases with -ldflags "-X main.version=v1.2.3".
var version string

// release is the stamped version, or else the one that the go command recorded.
func release() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}

func versionLine() string {
	return fmt.Sprintf("mensajero %s (%s, %s/%s)", release(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
