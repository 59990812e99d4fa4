//go:build !linux

package harness

import "syscall"

func endsWithTests() *syscall.SysProcAttr { return nil }
