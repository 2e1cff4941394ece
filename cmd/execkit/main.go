// Command execkit runs guarded shell sessions and runbooks on local, SSH and
// Docker targets, for people at a terminal and for agents over MCP.
package main

import (
	"os"

	"github.com/execkit-go/execkit/cmd/execkit/internal/cli"
)

func main() { os.Exit(cli.Main()) }
