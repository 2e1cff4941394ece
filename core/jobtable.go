package core

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"

	"github.com/execkit-go/execkit/core/internal/spool"
	"github.com/execkit-go/execkit/internal/defaults"
)

const (
	maxBackgroundJobs = 64
	maxKeptJobs       = 1024
)

// An Archive keeps the redacted output of jobs, for Job.Output. Sessions may
// share one, so that a limit holds for all of them.
type Archive struct {
	store *spool.Spool
}

// NewArchive returns an Archive that keeps up to commandBytes of each job's
// output, as a head and a tail, and drops the oldest past totalBytes. What is
// large goes to a nameless file in dir.
func NewArchive(dir string, commandBytes, totalBytes int64) *Archive {
	return &Archive{spool.New(dir, commandBytes, totalBytes)}
}

// Close frees the Archive's disk space. Close its sessions first.
func (a *Archive) Close() error { return a.store.Close() }

// Job returns the job with an ID, as long as its output is kept.
func (s *Session) Job(id string) (*Job, error) {
	t := &s.jobs
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.IndexFunc(t.kept, func(j *Job) bool { return j.id == id }); i >= 0 {
		return t.kept[i], nil
	}
	if len(t.kept) == 0 {
		return nil, fmt.Errorf("no command %.40q is kept in this session, nor any other", id)
	}
	return nil, fmt.Errorf("no command %.40q is kept in this session; the oldest is %s and the latest %s",
		id, t.kept[0].id, t.kept[len(t.kept)-1].id)
}

// LatestID returns the ID of the job that Start began last, or "" if there is none.
// It changes before that job can have done anything.
func (s *Session) LatestID() string {
	s.jobs.mu.Lock()
	defer s.jobs.mu.Unlock()
	return s.jobs.latest
}

// Running returns the jobs that have not ended, oldest first.
func (s *Session) Running() []*Job {
	s.jobs.mu.Lock()
	defer s.jobs.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.jobs.kept), (*Job).ended)
}

// A jobTable numbers a session's commands and remembers those from Start.
type jobTable struct {
	mu         sync.Mutex
	count      int
	background int
	latest     string
	kept       []*Job   // oldest first
	own        *Archive // made when the session was given none
}

func (t *jobTable) nextID() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.count++
	return "c" + strconv.Itoa(t.count)
}

func (t *jobTable) setLatest(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.latest = id
}

func (t *jobTable) reserve() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.background == maxBackgroundJobs {
		return fmt.Errorf("the session already runs %d background jobs, which is the limit; interrupt one", maxBackgroundJobs)
	}
	t.background++
	return nil
}

func (t *jobTable) unreserve() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.background--
}

func (t *jobTable) add(job *Job, archive *Archive) {
	t.mu.Lock()
	if archive == nil {
		if t.own == nil {
			t.own = NewArchive(os.TempDir(), defaults.OutputMB<<20, defaults.TotalOutputMB<<20)
		}
		archive = t.own
	}
	job.output.kept = archive.store.NewOutput(func() { t.forget(job) })
	t.kept = append(t.kept, job)
	var oldest *Job
	if len(t.kept) > maxKeptJobs {
		oldest = t.kept[slices.IndexFunc(t.kept, (*Job).ended)]
	}
	t.mu.Unlock()
	if oldest != nil {
		oldest.output.kept.Drop()
	}
}

func (t *jobTable) forget(job *Job) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = slices.DeleteFunc(t.kept, func(j *Job) bool { return j == job })
}

// close drops the output of all jobs, which have ended.
func (t *jobTable) close() error {
	t.mu.Lock()
	kept, own := t.kept, t.own
	t.kept = nil
	t.mu.Unlock()
	for _, job := range kept {
		job.output.kept.Drop()
	}
	if own == nil {
		return nil
	}
	return own.Close()
}
