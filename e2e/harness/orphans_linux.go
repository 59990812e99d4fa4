package harness

import "syscall"

// endsWithTests covers a test binary that dies before its clean-up.
func endsWithTests() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
