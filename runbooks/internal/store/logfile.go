package store

import "os"

// A logFile is a log on the disk, of which only the content and the size must survive a power cut.
type logFile struct{ *os.File }
