package shell

import (
	"crypto/rand"
	_ "embed"
	"fmt"
	"strings"
)

var (
	//go:embed scripts/launch.sh
	launchScript string
	//go:embed scripts/supervisor.sh
	supervisorScript string
	//go:embed scripts/job.sh
	jobScript string
	//go:embed scripts/helpers.sh
	helpersScript string
	//go:embed scripts/worker.sh
	workerScript string
	//go:embed scripts/loop.sh
	loopScript string
	//go:embed scripts/keeper.sh
	keeperScript string
	//go:embed scripts/hangup.sh
	hangUpScript string
	//go:embed scripts/durable.sh
	durableScript string
	//go:embed scripts/watchdog.sh
	watchdogScript string
	//go:embed scripts/folders.sh
	foldersScript string
	//go:embed scripts/collect.sh
	collectScript string
)

// newToken returns a word that no output holds by chance.
func newToken() string { return rand.Text()[:16] }

// assemble joins scripts and fills in the token. It drops comment lines and
// indentation, since a shell reads a pipe one byte at a time.
func assemble(token string, scripts ...string) string {
	var text strings.Builder
	for _, script := range scripts {
		for line := range strings.Lines(script) {
			if line = strings.TrimLeft(line, "\t"); line != "\n" && !strings.HasPrefix(line, "#") {
				text.WriteString(line)
			}
		}
	}
	return strings.ReplaceAll(text.String(), "@TOKEN@", token)
}

// inBulk has bash 4.1 and later read an ASCII script in one piece. Any other shell
// passes over the first line, and runs the script as it comes.
func inBulk(script string) string {
	return fmt.Sprintf(`[ -n "${BASH_VERSION-}" ]&&read -r -N %d __ek_text 2>/dev/null&&eval "$__ek_text";__ek_text=`+"\n%s", len(script), script)
}
