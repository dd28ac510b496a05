// A plugin that links net/http, and so has as many data segments as Go ever writes.
package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
)

//go:wasmimport wadmit_v1 respond
func respond(answer string)

// Keeps the client, and TLS with it, from being left out by the linker.
var client = http.DefaultClient.Do

//go:wasmexport wadmit_v1_admit
func admit() {
	message := fmt.Sprint(os.Args, " ", http.StatusText(http.StatusTeapot), " ", client != nil)
	answer, _ := json.Marshal(map[string]any{"allowed": false, "message": message})
	respond(string(answer))
}

func main() {}
