package store

import (
	"cmp"
	"os"

	"golang.org/x/sys/unix"
)

// Sync leaves out the file's times, which would cost the disk another write.
func (f logFile) Sync() error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { err = unix.Fdatasync(int(fd)) })
	return cmp.Or(closed, os.NewSyscallError("fdatasync", err))
}
